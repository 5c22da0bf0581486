"""`schedule`, under the real cron where that can be had."""

import os
import plistlib
import time
from datetime import timedelta

import pytest

import strongroom
from strongroom.lifecycle.scheduling import schedulers
from support.backups import write
from support.machine import STRONGROOM, missing, posix, refused, run, wait_until

pytestmark = posix("Task Scheduler is not there under Wine")
ODD = ["/a b/it's", 'q"uote', "100%", "$HOME", "${X}", "semi;colon", ";"]
# cron and its tables, in a mount namespace. Its clock runs fast, so that a minute passes soon.
_CRON = """
mount -t tmpfs tmpfs /run; mount -t tmpfs tmpfs /etc/cron.d; mount --bind /dev/null /etc/crontab
mount -t tmpfs tmpfs /var/spool/cron; mkdir -m 1730 /var/spool/cron/crontabs
echo '0 0 1 1 * true # mine' | crontab -
"$@" >&2
crontab -l; echo end
faketime -f '+0 x20' /usr/sbin/cron -f &
read -r _; pkill -P $! cron
"$1" --home "$3" schedule --remove >&2; crontab -l
"""


def findings():
    return {
        each["code"]: each
        for each in strongroom.doctor()["findings"]
        if each["app"] == "strongroom"
    }


def test_it_runs_when_due_and_doctor_reports_a_failed_or_overdue_run(
    publisher, user, crontab, monkeypatch
):
    site = publisher.release().folder
    strongroom.install(site)
    assert user.json("schedule", "--update", "--every", "6h")["changed"]
    assert not strongroom.schedule(update=True, every=timedelta(hours=6))["changed"]
    assert crontab.read_text().count("\n") == 1 and not findings()
    publisher.release("2.0.0", out=site)
    job = crontab.read_text().split(" ", 5)[5]
    assert run("sh", "-c", job, env={"HOME": str(user.folder)}).returncode == 0
    assert user.version() == "2.0.0" and "worked" in user.run("status").stdout
    assert not strongroom.run_schedule(if_due=True)["has_run"]
    later = time.time() + 9 * 3600
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: later)
        assert list(findings()) == ["schedule_overdue"]
    site.rename(site.with_name("gone"))
    assert "update of demo failed" in user.json("schedule", "--run", code=3)["failures"][0]
    site.with_name("gone").rename(site)
    assert user.run(*findings()["schedule_failed"]["fix"].split()[1:]).returncode == 0
    assert not findings()
    assert strongroom.unschedule()["changed"] and crontab.read_text() == ""
    assert user.json("status")["schedule"] is None


def test_a_table_that_cannot_be_read_is_not_overwritten(crontab):
    write(crontab.with_name("crontab"), '#!/bin/sh\n[ "$1" = - ] || { echo Denied >&2; exit 1; }\n')
    with refused("system_refused", "Denied"):
        strongroom.schedule(update=True)


def test_a_passphrase_file_must_be_owner_only(crontab, user):
    write(file := user.folder / "passphrase", "correct horse")
    file.chmod(0o644)
    with refused("unsafe_home", "chmod 600"):
        strongroom.schedule(backup="repo", passphrase_file=file)


@pytest.mark.slow
def test_the_real_cron_backs_up_and_the_job_holds_no_secret(
    publisher, user, restic, tool, tmp_path
):
    if os.geteuid() or not os.path.exists("/usr/sbin/cron") or not tool("faketime"):
        missing("root, with cron,")
    home, repository = user.folder / "100% $HOME", tmp_path / "repo"
    strongroom.install(publisher.release(), home=home)
    write(home / "apps/demo/store/data/note", "saved")
    command = [STRONGROOM, "--home", home, "schedule", "--backup", repository, "--keep", "3"]
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache"), "AWS_X": "unneeded"}
    cron = user.start("unshare", "--mount", "sh", "-ec", _CRON, "sh", *command, env=environment)
    table = "".join(iter(lambda: cron.stdout.readline() or "end\n", "end\n"))
    try:
        assert "# mine" in table and "--if-due" in table and "horse" not in table
        assert (home / "schedule.json").stat().st_mode & 0o077 == 0
        assert "unneeded" not in (home / "schedule.json").read_text()
        wait_until(lambda: user.json("--home", home, "schedule")["schedule"]["last_success"])
    finally:
        left, _said = cron.communicate("\n")
    assert left == "0 0 1 1 * true # mine\n"
    assert run(restic, "-r", repository, "dump", "latest", "/data/note").stdout == "saved"


@pytest.mark.slow
def test_systemd_accepts_the_units_and_reads_each_word_as_it_was(user, tool):
    units = schedulers.Systemd("strongroom-test").units([*ODD, "back\\slash"])
    for path, text in units.items():
        write(user.folder / os.path.basename(path), text)
    verify = [tool("systemd-analyze"), "verify", *user.folder.glob("strongroom-test.*")]
    done = run(*verify)
    assert (done.returncode, done.stderr) == (0, "")
    dump = run(*verify, env={**os.environ, "SYSTEMD_LOG_LEVEL": "debug"}).stdout
    line = dump.partition("Command Line: ")[2].partition("\n")[0]
    # systemd turns `$$` into `$` only as it starts the program.
    words = run("sh", "-c", f"printf '%s\\n' {line}").stdout.replace("$$", "$").splitlines()
    assert words[4:] == [*ODD, "back\\slash"]


def test_the_agent_for_launchd_holds_each_word_as_it_was():
    agent = plistlib.loads(schedulers.Launchd("strongroom-test").agent([*ODD, "<&>"]))
    assert agent["ProgramArguments"] == [*ODD, "<&>"]


@pytest.mark.slow
def test_a_retry_repeats_only_what_failed(publisher, crontab, restic, tmp_path):
    site = publisher.release().folder
    strongroom.install(site)
    strongroom.schedule(backup=tmp_path / "repo", update=True)
    site.rename(site.with_name("gone"))
    assert [len(strongroom.run_schedule(if_due=True)["failures"]) for _try in range(2)] == [1, 1]
    assert len(strongroom.list_backups(tmp_path / "repo")["backups"]) == 1
    with refused("usage", "would end its backups"):
        strongroom.schedule(update=True)
