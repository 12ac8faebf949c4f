"""Where settings come from: the environment, then `.env`, then the home folder."""

import os
import secrets
import tempfile
from pathlib import Path

import environ
import platformdirs

SOURCE_ROOT = Path(__file__).resolve().parent.parent
# A wheel carries the checkout's fixtures/ inside this package.
_PACKAGED_FIXTURES = SOURCE_ROOT / "portal/fixtures"
IN_CHECKOUT = not _PACKAGED_FIXTURES.is_dir()
FIXTURES_FOLDER = SOURCE_ROOT / "fixtures" if IN_CHECKOUT else _PACKAGED_FIXTURES


def read_environment() -> environ.Env:
    """The environment wins over `.env`, and a blank value in either counts as unset."""

    class Settings(environ.Env):
        ENVIRON = {name: value for name, value in os.environ.items() if value.strip()}

    dotenv = (SOURCE_ROOT if IN_CHECKOUT else Path.cwd()) / ".env"
    if dotenv.is_file():
        Settings.read_env(dotenv)
    Settings.ENVIRON = {name: value for name, value in Settings.ENVIRON.items() if value.strip()}
    return Settings()


def prepare_home(env: environ.Env) -> Path:
    default = SOURCE_ROOT / "var" if IN_CHECKOUT else platformdirs.user_data_path("counterfoil")
    home = Path(env.str("COUNTERFOIL_HOME", default=str(default))).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in ("uploads", "broker/queue", "broker/control"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    return home


def stored_secret_key(home: Path) -> str:
    """Generates the key on first use. Processes that start together all get the same one."""
    path = home / "secret_key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            try:
                os.link(draft.name, path)
            except FileExistsError:
                return path.read_text().strip()
    return path.read_text().strip()
