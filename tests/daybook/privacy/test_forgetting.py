"""What is forgotten or masked stays gone, and what one host saw stays with it."""

import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import strongroom
from daybook.redact import MASK, Redactor, texts
from support.agents.daybook import commit, event, fails, git, note, repository
from support.machine import posix

HEX = "9f3c1a7e5b2d4c68" + "a0e1f7b3d5c9e2a4"
SHARED = "---\nkey: target\nkind: fact\n---\n# Zorblatt is the target\n"


def told_and_noted(memory):
    memory.hook("UserPromptSubmit", prompt="Remember: the target is Zorblatt")
    stamped = {
        "notes": [note("target", "The target is Zorblatt")],
        "_conversation": {"session": "s"},
    }
    memory.ask("memory_note", **stamped)


def test_the_prompt_that_a_note_came_from_goes_with_it(memory):
    told_and_noted(memory)
    memory.hook("UserPromptSubmit", prompt="Something else")
    memory.forget("target", with_evidence=True)
    assert b"zorblatt" not in memory.bytes_on_disk().lower()
    assert [each["text"] for each in memory.observations()] == ["Something else"]


def test_a_prompt_that_is_kept_is_quoted_no_more(memory):
    told_and_noted(memory)
    assert memory.forget("target")["evidence_kept"] == [memory.observations()[0]["id"]]
    assert "Zorblatt" not in memory.brief()


@pytest.mark.parametrize(
    ("selection", "left"),
    [
        ({"matching": "ZORBLATT"}, ["Habit", "Other", "another prompt"]),
        ({"conversation": "s"}, ["Habit", "Other", "another prompt"]),
        (
            {"conversation": "s", "matching": "remember"},
            ["Habit", "Other", "The target is Zorblatt", "another prompt"],
        ),
        ({"before": "2001-01-01"}, None),
        ({"before": "2999-01-01"}, []),
        ({"project": True}, ["Habit"]),
    ],
)
def test_forget_chooses_by_text_conversation_date_and_project(memory, selection, left):
    def stored():
        return memory.titles() + [each["text"] for each in memory.observations()]

    told_and_noted(memory)
    memory.hook("UserPromptSubmit", prompt="another prompt", session="t")
    memory.write(note("other", "Other"), note("habit", "Habit", scope="user"))
    own, memory.folder = memory.folder, memory.root
    memory.note("theirs", "Another project's Zorblatt")
    memory.folder = own
    before = stored()
    memory.forget(dry_run=True, **selection)
    assert stored() == before
    memory.forget(**selection)
    assert (stored(), memory.problems()) == (before if left is None else left, "")
    memory.folder = memory.root
    assert memory.keys("zorblatt") == ["theirs"]


def test_forgetting_by_text_brings_no_outdated_revision_back(memory):
    memory.note("target", "It is Mars")
    memory.note("target", "It is Zorblatt", supersedes=["target"])
    with fails("usage"):
        memory.forget(matching=" ")
    memory.forget(matching="zorblatt")
    assert memory.titles() == []


@posix("it has no pseudo-terminal files")
def test_forget_lists_asks_and_names_the_copies_that_remain(daybook, user):
    daybook.write(note("target", "The target is Zorblatt"))
    daybook.json("share", "target")
    strongroom.backup("daybook", destination=user.folder / "backup.zip")
    strongroom.restore("daybook", backup=user.folder / "backup.zip")
    assert "The target is Zorblatt" in daybook.typing("n\n", "forget", "--matching", "zorb").stderr
    assert daybook.keys("Zorblatt") == ["target"]
    said = daybook.typing("y\n", "forget", "--matching", "zorb").stdout
    assert ".daybook/notes/target.fact.md" in said and str(daybook.app / "recovery") in said
    assert daybook.keys("Zorblatt") == []
    assert (
        daybook.json("forget", "--project", "--yes", code=6)["error"]["code"] == "terminal_required"
    )


def test_what_one_host_saw_is_quoted_unasked_to_no_other(memory):
    memory.talks_to("claude")
    memory.hook("UserPromptSubmit", prompt="Ask Zorblatt")
    memory.hook("PostToolUse", tool_name="Edit", tool_input={"file_path": "a.c"})
    call = {"tool_name": "Bash", "tool_input": {"command": "make zorblatt"}}
    memory.hook("PostToolUseFailure", **call, error="Exit code 2\nerror: Zorblatt")
    memory.note("a", cites=[each["id"] for each in memory.observations()])
    assert "Ask Zorblatt" in memory.brief()
    memory.talks_to("codex")
    told = [memory.brief(), memory.ask("memory_brief"), memory.ask("memory_read", ids=["a"])]
    assert "a.c" in told[0] and "zorblatt" not in str(told).lower()
    assert "Zorblatt" in str(memory.ask("memory_read", ids=["a"], depth=1))


@pytest.mark.parametrize(
    "text",
    [
        "Log in as admin / {Sunflower-91}",
        "sign in to staging with ops@example.test / {hunter22!x}.",
        "Log in to the bench box at https://b.test/x as admin / {Sunflower-91}, please",
        "login admin:{Sunflower-91}",
        "use the password {Sunflower-91} for it",
        "the password for staging is {hunter22x}",
        "the token for it: {HEX}",
        "our key for Datadog is {HEX}",
        "DD_API={HEX}",
        'export STRIPE_LIVE="{HEX}"',
    ],
)
def test_a_secret_in_a_sentence_is_masked(text):
    start, _, rest = text.partition("{")
    secret, _, end = rest.partition("}")
    masked = Redactor([], "/").text(start + secret.replace("HEX", HEX) + end)
    assert masked.replace('"', "") == (start + MASK + end).replace('"', "")


@pytest.mark.parametrize(
    "text",
    [
        "log in as admin / editor",
        "Login tests on python3/pypy311 fail",
        "login page at src/Login2Form.tsx",
        "the password field needs sha256sum",
        f"fixed the token in commit: {HEX}",
        f"the key for the cache is {HEX}",
        f"GIT_COMMIT={HEX}",
        f"TRACE_ID={HEX}",
        "LD_PRELOAD=libjemalloc2_debug_x86_64_v5",
    ],
)
def test_ordinary_text_beside_those_words_stays(text):
    assert Redactor([], "/").text(text) == text


@given(
    st.text(),
    st.text(min_size=4).filter(lambda text: "[" not in text and "]" not in text),
    st.text(),
)
def test_a_users_text_is_masked_wherever_it_stands(before, own, after):
    redactor = Redactor([texts.digest_of(own)], "/")
    masked = redactor.own_texts(f"{before} {own} {after}")
    assert MASK in masked and redactor.own_texts(masked) == masked


def test_redact_covers_what_is_stored_and_keeps_no_text_in_clear(memory):
    told_and_noted(memory)
    memory.confirmed("zorblatt/plan", "Plan", body="For ZORBLATT", paths=["zorblatt.c"])
    memory.note("zorblatt/plan", "Another plan", supersedes=["zorblatt/plan"])
    memory.ask("memory_note", add_cues=[{"key": "target", "cues": ["zorblatt moon"]}])
    memory.edit("zorblatt.c")
    memory.ask("redact", literal="Zorblatt")
    assert b"zorblatt" not in memory.bytes_on_disk().lower()
    assert memory.titles() == ["Another plan?", "Plan!", f"The target is {MASK}"]
    assert (memory.read(f"{MASK}/plan")["body"], memory.keys("moon")) == (f"For {MASK}", ["target"])
    memory.ask("redact", literal="target is")
    memory.ask("compact", dry_run=False, why=None)
    assert memory.problems() == ""
    memory.ask("redact", literal="zorblatt", remove=True)
    assert memory.note("again", "Zorblatt")["title"] == "Zorblatt"


def test_masking_hides_no_edit_of_the_store(memory):
    memory.write(note("a", "Zorblatt is good"), note("b", "Quokka is good"))
    memory.ask("redact", literal="Quokka")
    memory.tamper("UPDATE entries SET content = replace(content, 'good', 'bad')")
    with fails("store_damaged", "was edited"):
        memory.ask("redact", literal="Zorblatt")
    assert memory.problems().count("was edited") == 2
    assert memory.ask("verify", accept=True)["problems"] == []


def test_no_backup_holds_a_text_that_an_earlier_version_listed_in_clear(daybook, user):
    daybook.write(note())
    daybook.json("stop")
    (daybook.app / "store/custody/redact.txt").write_text("Zorblatt\n")
    strongroom.backup("daybook", destination=user.folder / "backup.zip")
    with zipfile.ZipFile(user.folder / "backup.zip") as backup:
        assert not any(b"Zorblatt" in backup.read(name) for name in backup.namelist())


@pytest.mark.parametrize("scope", [[], ["--project"]])
@pytest.mark.parametrize("command", ["reset", "restore"])
def test_privacy_settings_outlast_a_reset_and_an_older_backup(daybook, user, scope, command):
    daybook.write(note("a", "Zorblatt"))
    strongroom.backup("daybook", destination=user.folder / "backup.zip")
    daybook.json("config", *scope, "capture", "off")
    daybook.json("redact", *scope, input="Zorblatt\n")
    options = (
        {"backup": user.folder / "backup.zip"}
        if command == "restore"
        else {"confirm": "RESET-DAYBOOK"}
    )
    getattr(strongroom, command)("daybook", **options)
    daybook.hook(event("UserPromptSubmit", daybook.folder, prompt="Private"))
    daybook.write(note("b", "Zorblatt"))
    assert {each["summary"] for each in daybook.json("log")["entries"]} == {MASK}
    daybook.json("config", *scope, "capture", "default")
    daybook.json("stop")
    assert daybook.json("config")["settings"]["capture"]


def test_a_private_files_notes_are_in_no_export_and_shared_only_by_name(daybook, user):
    folder = repository(daybook.folder)
    commit(folder, ".gitignore", "mine.md")
    files = [folder / "CLAUDE.local.md", folder / "mine.md", user.folder / "memory.md"]
    for path in files:
        path.write_text(f"- Never tell Zorblatt of {path.stem}")
    ids = [each["id"] for each in daybook.json("import", *files)["notes"]]
    daybook.write(note("habit", "Zorblatt habit", scope="user"), note("open", "Open", cites=ids))
    daybook.at_terminal("confirm", *ids)
    done = daybook.run("export")
    assert "Open" in done.stdout and "Zorblatt" not in done.stdout and ids[0] not in done.stdout
    assert "1 user-scope note, 3 notes from private files" in done.stderr
    assert daybook.run("export", "--private").stdout.count("## Never tell Zorblatt") == 3
    assert daybook.json("share", "--confirmed")["shared"] == []
    assert len(daybook.json("share", ids[0])["shared"]) == 1


@posix("its hooks are tested under Wine apart")
def test_a_purge_takes_the_git_hooks_out_and_puts_the_users_back(daybook):
    hooks = repository(daybook.folder) / ".git/hooks"
    (hooks / "pre-commit").write_text("#!/bin/sh\nexit 0\n")
    before = {path.name: path.read_bytes() for path in hooks.iterdir()}
    daybook.json("hooks-install", "--enforce-checkpoints")
    strongroom.uninstall("daybook")
    strongroom.uninstall("daybook", purge_data=True, purge_runtime=True, confirm="DELETE-DAYBOOK")
    assert {path.name: path.read_bytes() for path in hooks.iterdir()} == before
    assert not (hooks.parent / "daybook-bridge").exists()
    git(daybook.folder, "commit", "--allow-empty", "-m", "Free")


def test_a_key_erases_a_retired_note_too(memory):
    memory.ask("retire", ids=[memory.note("target", "Zorblatt")["id"]])
    memory.forget("target")
    assert b"Zorblatt" not in memory.bytes_on_disk()


def test_a_later_text_to_mask_brings_nothing_forgotten_back(memory):
    told_and_noted(memory)
    memory.put("AGENTS.md", "- Gwendolyn is leaving next month")
    memory.forget("target", memory.take_in("AGENTS.md")["notes"][0]["key"])
    for text in ("Gwendolyn", "Remember"):
        memory.ask("redact", literal=text)
    assert memory.take_in("AGENTS.md")["notes"] == [] and "Zorblatt" not in memory.brief()


def test_a_note_stays_private_without_its_file_under_a_new_key_and_in_an_export(daybook, user):
    folder = repository(daybook.folder)
    commit(folder, ".gitignore", "mine.md")
    (folder / "mine.md").write_text("- Never tell of Zorblatt\n- Never tell of my salary")
    first, _second = daybook.json("import", "mine.md")["notes"]
    daybook.write(note("other", "Zorblatt again", supersedes=[first["id"]]))
    for name in ("mine.md", ".gitignore"):
        (folder / name).unlink()
    elsewhere = repository(user.folder / "elsewhere")
    daybook.json("export", "--private", "--out", elsewhere / "all.json")
    assert len(daybook.json("import", "all.json", cwd=elsewhere)["notes"]) == 2
    for each in (folder, elsewhere):
        assert daybook.json("export", cwd=each)["entries"] == []


def test_a_key_of_this_project_and_of_all_projects_forgets_neither(memory):
    memory.write(note("target", "Here"), note("target", "Everywhere", scope="user"))
    with fails("conflict", "all your projects"):
        memory.forget("target")
    assert memory.titles() == ["Everywhere", "Here"]


@pytest.mark.parametrize("origin", ["imported", "shared"])
def test_a_note_from_a_file_takes_no_prompt_along(memory, origin):
    memory.hook("UserPromptSubmit", prompt="Is Zorblatt the target?")
    if origin == "imported":
        memory.put("AGENTS.md", "- Zorblatt is the target")
        memory.take_in("AGENTS.md")
    else:
        memory.put(".daybook/notes/target.fact.md", SHARED)
    (found,) = memory.keys("Zorblatt")
    memory.forget(found, with_evidence=True)
    assert memory.titles() == []
    assert [each["text"] for each in memory.observations()] == ["Is Zorblatt the target?"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--project", "--matching", " "], "is blank"), (["target", "--project"], "not both")],
)
def test_options_that_would_choose_more_than_was_meant_are_refused(daybook, options, cause):
    assert cause in daybook.json("forget", *options, "--dry-run", code=2)["error"]["message"]


@pytest.mark.parametrize(
    ("selection", "left"),
    [({"matching": "mars"}, "It is Venus"), ({"conversation": "second"}, "It is Mars")],
)
def test_a_revision_that_was_not_chosen_stays(memory, selection, left):
    memory.note("target", "It is Mars")
    newer = note("target", "It is Venus", supersedes=["target"])
    memory.ask("memory_note", notes=[newer], _conversation={"session": "second"})
    assert len(memory.forget(**selection)["forgotten"]) == 1
    assert memory.titles() == [left]
