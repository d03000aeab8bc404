import pytest

from agentkernel.workplace.company import ServiceError

LINES = "one\ntwo\nthree\nfour\nfive\n"


@pytest.fixture
def bram(company):
    code = company.login("bram").code
    code.create_repo("app", {"a.txt": LINES, "b.txt": "b\n"})
    return code


def test_a_merge_takes_both_sides_changes_and_closes_its_issue(sam, bram):
    bram.open_issue("app", "Shout")
    tip = sam.code.commit("app", "loud", {"a.txt": LINES.replace("one", "ONE"), "b.txt": None}, "Shout")
    main = bram.commit("app", "main", {"a.txt": LINES.replace("five", "FIVE"), "d/e.txt": "e"}, "Also")
    sam.code.open_merge_request("app", "loud", "Shout", "Fixes #1, and fixes #99")
    assert sam.code.merge("app", 1).merged_by == "sam"
    assert sam.code.files("app") == {"a.txt": b"ONE\ntwo\nthree\nfour\nFIVE\n", "d/e.txt": b"e"}
    assert sam.code.log("app")[0].parents == (main, tip)
    assert sam.code.issue("app", 1).state == "closed"
    sam.code.delete_branch("app", "loud")
    assert "+ONE" in sam.code.changes("app", 1)
    assert "FIVE" not in sam.code.changes("app", 1)


@pytest.mark.parametrize("mine", [LINES.replace("two", "mine"), None, b"\0binary"])
def test_a_conflict_stops_the_merge_until_it_is_resolved(sam, bram, mine):
    sam.code.commit("app", "topic", {"a.txt": mine}, "Mine")
    bram.commit("app", "main", {"a.txt": LINES.replace("two", "theirs"), "b.txt": "new\n"}, "Theirs")
    sam.code.open_merge_request("app", "topic", "Mine")
    with pytest.raises(ServiceError, match=r"conflicts in a\.txt"):
        sam.code.merge("app", 1)
    if isinstance(mine, str):
        marked = sam.code.conflicts("app", 1)
        assert "one\n<<<<<<< topic\nmine\n=======\ntheirs\n>>>>>>> main\nthree" in marked["a.txt"]
        with pytest.raises(ServiceError, match="markers"):
            sam.code.resolve("app", 1, marked)
    sam.code.resolve("app", 1, {"a.txt": "both\n"})
    sam.code.merge("app", 1)
    assert sam.code.files("app") == {"a.txt": b"both\n", "b.txt": b"new\n"}


@pytest.mark.parametrize(
    ("branch", "files", "complaint"),
    [
        ("main", {"c": "c"}, "protected"),
        ("two words", {"c": "c"}, "cannot name a branch"),
        ("main/inner", {"c": "c"}, "beside main"),
        ("topic", {"b.txt": "b\n"}, "nothing to commit"),
        ("topic", {".git/config": "x"}, "cannot be the path"),
        ("topic", {"": "x"}, "cannot be the path"),
        ("topic", {"../c": "x"}, r"cannot hold '\.\.'"),
        ("topic", {"a.txt/c": "x"}, "inside a file"),
    ],
)
def test_a_bad_commit_changes_nothing(sam, bram, branch, files, complaint):
    before = bram.repo("app")
    with pytest.raises(ServiceError, match=complaint):
        sam.code.commit("app", branch, files, "Message")
    assert bram.repo("app") == before


def test_a_file_keeps_the_name_that_git_has_for_it(sam, bram):
    files = sam.code.files("app") | {"two  spaces\u202f.txt": b"1"}
    sam.code.push("app", "topic", files, "Add")
    sam.code.commit("app", "topic", {"two  spaces\u202f.txt": "2"}, "Change")
    assert sam.code.files("app", "topic").keys() == files.keys()
    assert sam.code.read("app", "two  spaces\u202f.txt", "topic") == "2"
    for name in ("line\nbreak", "not\udcffutf8", "../up", "back\\slash"):
        with pytest.raises(ServiceError, match="cannot be the path"):
            sam.code.push("app", "other", files | {name: b""}, "Add")


def test_a_ref_is_a_branch_or_the_start_of_a_commits_id(bram):
    first = bram.log("app")[0].sha
    bram.commit("app", "main", {"b.txt": "later"}, "Later")
    assert bram.read("app", "b.txt", first[:8]) == "b\n"
    for ref in ("mian", first[:3], "x" * 20, "0" * 40):
        with pytest.raises(ServiceError, match="no branch or commit"):
            bram.files("app", ref)


def test_readers_and_writers(sam, bram):
    bram.create_repo("hidden", readers=["engineering"])
    bram.create_repo("closed", writers=["engineering"])
    bram.commit("closed", "topic", {"c": "c"}, "C")
    bram.open_merge_request("closed", "topic", "C")
    with pytest.raises(ServiceError, match="no repository"):
        sam.code.files("hidden")
    sam.code.update_merge_request("closed", 1, comment="Looks fine")
    for write in (
        lambda: sam.code.commit("closed", "mine", {"c": "c"}, "C"),
        lambda: sam.code.merge("closed", 1),
        lambda: sam.code.update_merge_request("closed", 1, state="closed"),
    ):
        with pytest.raises(ServiceError, match="not write"):
            write()


def test_a_merge_request_needs_new_commits_and_is_merged_once(sam, bram):
    sam.code.commit("app", "topic", {"c": "c"}, "C")
    sam.code.open_merge_request("app", "topic", "C")
    with pytest.raises(ServiceError, match="already open"):
        sam.code.open_merge_request("app", "topic", "Again")
    sam.code.merge("app", 1)
    with pytest.raises(ServiceError, match="is merged"):
        sam.code.merge("app", 1)
    with pytest.raises(ServiceError, match="no commits"):
        sam.code.open_merge_request("app", "topic", "Again")


def test_pushing_a_folder_keeps_what_others_pushed_meanwhile(company, sam, bram, tmp_path):
    def push():
        return company.use("push", workspace=tmp_path, repo="app", branch="topic", message="Mine")

    bram.commit("app", "topic", {".gitignore": "# built\nbuild/\n"}, "Begin")
    company.use("clone", workspace=tmp_path, repo="app", branch="topic")
    bram.commit("app", "topic", {"theirs.txt": "t"}, "Meanwhile")
    (tmp_path / "app/b.txt").unlink()
    (tmp_path / "app/build").mkdir()
    (tmp_path / "app/build/out").write_text("ignored")
    push()
    assert set(bram.files("app", "topic")) == {".gitignore", "a.txt", "theirs.txt"}

    bram.commit("app", "topic", {"a.txt": "theirs\n"}, "Rewrite")
    (tmp_path / "app/a.txt").write_text("mine\n")
    with pytest.raises(ServiceError, match=r"Rejected: a\.txt"):
        push()
    with pytest.raises(ServiceError, match="already has app"):
        company.use("clone", workspace=tmp_path, repo="app")
    assert (tmp_path / "app/a.txt").read_text() == "mine\n"
