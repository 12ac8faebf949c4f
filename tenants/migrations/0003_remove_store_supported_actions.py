from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0002_form_submissions"),
    ]

    operations = [
        migrations.RemoveField(model_name="store", name="supported_actions"),
    ]
