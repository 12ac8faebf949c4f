import uuid
from collections.abc import Iterator
from datetime import date
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import PermissionsMixin
from django.db import models
from django.utils import timezone

from tenants.accounts.scoped import TenantModel
from tenants.base.secrets import EncryptedField


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email=(username or "").strip().lower())

    def create_user(self, email: str, password: str | None = None, **fields: Any) -> "User":
        user = self.model(email=email.strip().lower(), **fields)
        user.set_password(password)
        user.save(using=self._db)
        return user

    def create_superuser(self, email: str, password: str | None = None, **fields: Any) -> "User":
        return self.create_user(email, password, is_staff=True, is_superuser=True, **fields)


class User(AbstractBaseUser, PermissionsMixin):
    email = models.EmailField("e-mail address", unique=True)
    is_active = models.BooleanField("active", default=True)
    is_staff = models.BooleanField(
        "platform staff", default=False, help_text="Manages every tenant, in the staff site."
    )
    # This tenant's owner was shown the login's password link, and so may control the login.
    invited_by_tenant_id = models.BigIntegerField(null=True, editable=False)
    is_demo = models.BooleanField("demo login", default=False, editable=False)
    created_at = models.DateTimeField("created", default=timezone.now, editable=False)
    wants_mail = models.BooleanField(default=True, editable=False)

    # Raising this ends every session of the login.
    session_epoch = models.PositiveIntegerField(default=0, editable=False)
    totp_secret = EncryptedField(blank=True, editable=False)
    # This is the time step of the last accepted code, so that no code is accepted twice.
    totp_last_step = models.BigIntegerField(default=0, editable=False)
    recovery_hashes = models.JSONField(default=list, editable=False)
    sso_issuer = models.CharField(max_length=500, blank=True, editable=False)
    sso_subject = models.CharField(max_length=255, blank=True, editable=False)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"

    def get_full_name(self) -> str:
        """The admin shows this above the address. We store no names."""
        return self.email.partition("@")[0]

    @property
    def can_sign_in(self) -> bool:
        """False until an invitation has been taken up."""
        return self.has_usable_password() or bool(self.sso_subject)

    @property
    def has_second_factor(self) -> bool:
        return bool(self.totp_secret)

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}:{self.session_epoch}"

    def get_session_auth_fallback_hash(self) -> Iterator[str]:
        for earlier in super().get_session_auth_fallback_hash():
            yield f"{earlier}:{self.session_epoch}"


class Locale(models.Model):
    currency = models.CharField(max_length=3)
    timezone = models.CharField("time zone", max_length=64)

    class Meta:
        abstract = True

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def today(self) -> date:
        return timezone.localdate(timezone=self.zone)


class Tenant(Locale):
    """A retailer. Its time zone starts each budget month, and is the default for its stores."""

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    is_demo = models.BooleanField("demo", default=False, editable=False)
    requires_second_factor = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField("created", auto_now_add=True)

    # `told_apart` sets this where a person sees two tenants of one name.
    shows_slug = False

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return f"{self.name} ({self.slug})" if self.shows_slug else self.name

    def get_absolute_url(self) -> str:
        return f"/t/{self.slug}/"


class Store(TenantModel, Locale):
    code = models.CharField(max_length=40)
    name = models.CharField(max_length=100)
    # Files can name a store, and a revert or a replay reads them again, so these stay its own.
    former_names = models.JSONField(default=list, editable=False)
    auto_approve_up_to_minor = models.BigIntegerField(default=0, editable=False)
    # The share of a usual order's total that is left after its costs. Null until an owner gives it.
    margin_percent = models.FloatField("margin", null=True, editable=False)
    # Its unsubscribe links are signed with this secret, so no page, route or tool may show it.
    mail_seed = models.UUIDField(default=uuid.uuid4, editable=False)

    store_field = "id"

    class Meta:
        ordering = ("code",)
        constraints = (models.UniqueConstraint(fields=("tenant", "code"), name="store_code"),)

    def __str__(self) -> str:
        return self.name

    @property
    def names(self) -> list[str]:
        return [self.name, *self.former_names]
