from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0003_proposal_left_out"),
    ]

    operations = [
        migrations.RenameField(model_name="execution", old_name="unsettled", new_name="unresolved"),
    ]
