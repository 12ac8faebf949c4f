import os
import stat

from kombu import Connection

from portal import environment
from tests.support.races import race


def test_the_environment_wins_over_the_file_and_blank_is_unset(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("ONE=file\nTWO=file\nTHREE=\n")
    monkeypatch.setattr(environment, "SOURCE_ROOT", tmp_path)
    monkeypatch.setenv("ONE", "environment")
    monkeypatch.setenv("TWO", " ")
    env = environment.read_environment()
    assert [env.str(n, default="unset") for n in ("ONE", "TWO", "THREE")] == [
        "environment",
        "file",
        "unset",
    ]
    assert "THREE" not in os.environ


def test_processes_that_start_together_agree_on_one_private_key(tmp_path):
    (key,) = set(race([lambda: environment.stored_secret_key(tmp_path)] * 8))
    assert len(key) >= 50
    assert stat.S_IMODE((tmp_path / "secret_key").stat().st_mode) == 0o600


def test_the_embedded_broker_gives_each_message_to_one_reader_and_drops_broken_ones(tmp_path):
    folders = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(tmp_path))

    def connect():
        return Connection(transport="portal.broker:Transport", transport_options=folders)

    with connect() as broker, broker.SimpleQueue("work") as queue:
        for number in range(60):
            queue.put(number)
    (tmp_path / "0_empty.work.msg").touch()
    (tmp_path / "0_cut.work.msg").write_text('{"body": ')

    def drain():
        with connect() as broker, broker.SimpleQueue("work", no_ack=True) as queue:
            taken = []
            while True:
                try:
                    taken.append(queue.get_nowait().payload)
                except queue.Empty:
                    return taken

    assert sorted(number for taken in race([drain] * 4) for number in taken) == list(range(60))
    assert not list(tmp_path.glob("*.msg"))
