import io
import pickle
from datetime import date, datetime

import pytest

import agentkernel as ak
from agentkernel.workplace.company import ServiceError, Unavailable, checks, office
from agentkernel.workplace.company.session import state_of


def status(operation, *arguments, **named):
    with pytest.raises(ServiceError) as refusal:
        operation(*arguments, **named)
    return refusal.value.status


def test_the_seed_sets_the_figures_and_the_same_seed_gives_the_same_bytes(company):
    from agentkernel.workplace.company.company import _initial_state

    assert _initial_state.__wrapped__(1).rows() == state_of(company).rows()
    other = ak.Company(seed=2)
    assert other.root.people.list() == company.root.people.list()
    assert other.root.drive.download("Admin/Desks.xlsx") != company.root.drive.download("Admin/Desks.xlsx")


def test_copies_and_pickles_share_nothing_and_hold_no_server(company, sam):
    company.serve()
    copies = [company.copy(), pickle.loads(pickle.dumps(company)), ak.Company(seed=1)]
    sam.wiki.write("Mine", "Text")
    assert [copy.root.wiki.exists("Mine") for copy in copies] == [False] * 3
    assert copies[1].root.code.files("ledgerlite") == sam.code.files("ledgerlite")


def test_signing_in(company):
    assert company.login("Mara Vellacourt", company.password("mara")).login == "mara"
    assert company.login("Mara <MARA@quillfeather.example>").login == "mara"
    assert status(company.login, "mara", company.password("sam")) == 401
    assert status(company.login, "nobody", "x") == 401
    assert status(company.login, "root") == 404


@pytest.mark.parametrize(
    "misuse",
    [
        lambda c: ak.Company(seed="1"),
        lambda c: c.hire("finance", "A Name", "Clerk"),
        lambda c: c.hire("ada", "Ada Name", "Clerk", groups=["mara"]),
        lambda c: c.change("sam", salary=1),
        lambda c: c.teach("mara", "Text", about=[]),
        lambda c: c.teach("mara", "Text", about="x", share="Nowhere.txt"),
        lambda c: c.fail("fax"),
        lambda c: setattr(c, "now", "today"),
    ],
)
def test_a_scene_that_cannot_be_set_is_refused_whole(company, misuse):
    before = state_of(company).rows()
    with pytest.raises(ak.Error):
        misuse(company)
    assert state_of(company).rows() == before


def test_chat_is_seen_only_by_those_in_it(company, sam):
    company.login("mara").chat.send("kofi", "Between us")
    assert sam.chat.history("kofi") == sam.chat.partners() == []
    assert status(sam.chat.history, "#finance") == status(sam.chat.invite, "#finance", "sam") == 404
    company.login("kofi").chat.invite("#finance", "sam")
    assert "#finance" in {message.conversation for message in sam.chat.unread()}
    sam.chat.read("finance")
    assert "#finance" not in {message.conversation for message in sam.chat.unread()}
    assert (status(sam.chat.send, "#general", "  "), status(sam.chat.send, "#general", "x" * 10_001)) == (
        400,
        413,
    )
    assert status(sam.chat.create_channel, "#General") == 409


def test_messages_keep_their_order_past_nine_and_take_the_clocks_time(company, sam):
    company.now = datetime(2030, 3, 5, 14, 30)
    for number in range(12):
        sam.chat.send("#product", str(number))
    assert [m.text for m in sam.chat.history("#product")] == [str(number) for number in range(12)]
    assert list(company.messages.iloc[-1]) == [company.now, "chat", "sam", "#product", "11"]


def test_mail_reaches_its_recipients_alone_and_one_bad_address_stops_it(company, sam):
    sent = sam.mail.send("mara", "Figures", "Attached", cc=["Kofi Tamberlane"], attachments={"a/b.csv": "1"})
    assert company.login("kofi").mail.attachment(sent.number, "b.csv") == b"1"
    assert status(company.login("hugo").mail.get, sent.number) == 404
    with pytest.raises(ServiceError, match=r"not sent.*Did you mean ines"):
        sam.mail.send("mara, iness", "Again", "")
    assert sam.mail.sent() == [sent]
    assert status(sam.mail.send, "", "To nobody", "") == 400


def test_no_message_or_attachment_is_dropped_in_silence(company, tmp_path):
    assert status(company.root.chat.send, "sam", "From nobody") == 400
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "n.txt").write_text(folder)
    mail = {"workspace": tmp_path, "to": "kofi", "subject": "Both", "body": ""}
    with pytest.raises(ServiceError, match="Two attachments are called n"):
        company.use("send_mail", **mail, attach=["a/n.txt", "b/n.txt"])


def test_a_service_that_is_down_does_nothing_and_the_others_go_on(company, sam):
    company.fail("mail")
    with pytest.raises(Unavailable):
        sam.mail.send("mara", "Lost", "")
    sam.chat.send("mara", "Mail is down")
    assert len(company.root.mail.inbox()) == 1
    company.repair("mail")
    assert sam.mail.send("mara", "Back", "").number == 2


def test_drive_access_comes_from_the_file_or_any_folder_above(company, sam):
    mara, path = company.login("mara").drive, "Finance/2030/Plan.txt"
    mara.upload(path, "v1")
    assert [item.path for item in sam.drive.list()] == ["Company", "Shared"]
    assert (status(sam.drive.download, path), status(sam.drive.upload, path, "mine")) == (404, 403)
    mara.share(path, "sam")
    assert [item.path for item in sam.drive.walk("Finance")] == [path]
    assert {status(sam.drive.upload, path, "v2"), status(sam.drive.share, path, "hugo")} == {403}
    assert status(sam.drive.delete, path) == 403
    mara.share("Finance/2030", "everyone", "edit")
    assert sam.drive.upload(path.lower(), "v2").version == 2
    mara.share("Finance/2030", "everyone", "none")
    mara.share(path, "sam", "none")
    assert not sam.drive.exists(path)


def test_an_error_suggests_only_what_one_may_see(sam):
    with pytest.raises(ServiceError) as refusal:
        sam.drive.get("Finance/Bank balance.xlsx")
    assert "balances" not in str(refusal.value)


def test_moving_takes_a_folders_contents_and_a_refused_move_loses_nothing(sam):
    sam.drive.upload("Shared/a/b/c.txt", "c")
    assert sam.drive.move("Shared/a", "Shared/z").path == "Shared/z"
    assert sam.drive.move("Shared/z/b/c.txt", "Shared").path == "Shared/c.txt"
    assert sam.drive.move("Shared/c.txt", "Shared/C.txt").path == "Shared/C.txt"
    assert status(sam.drive.move, "Shared/C.txt", "Company") == status(sam.drive.delete, "Shared") == 403
    assert status(sam.drive.move, "Shared/z", "Shared/z/b") == status(sam.drive.upload, "../x", "") == 400
    assert status(sam.drive.upload, "Shared/big", bytes(checks.MAX_BYTES + 1)) == 413
    assert [item.path for item in sam.drive.list("Shared")] == ["Shared/z", "Shared/C.txt"]


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.xlsx", lambda: office.xlsx({"Costs": [("What", "Sum"), ("Café (new)", 12)]})),
        ("a.docx", lambda: office.docx("Costs", ["# Part", "- One", [("What", "Sum"), ("Café (new)", 12)]])),
        ("a.pptx", lambda: office.pptx("Costs", {"Part": ["Café (new)", "12"]})),
        ("a.pdf", lambda: office.pdf("Costs", [*["Filler"] * 60, "Café (new) 12"])),
    ],
)
def test_office_files_read_back(sam, name, make):
    text = sam.drive.text(sam.drive.upload(f"Shared/{name}", make()).path)
    assert all(word in text for word in ("Costs", "Café (new)", "12"))


def test_text_stays_text_in_a_sheet_and_a_strict_reader_takes_the_pdf():
    import openpyxl
    import pypdf

    assert openpyxl.load_workbook(io.BytesIO(office.xlsx([["=1+1"]]))).active["A1"].data_type == "s"
    assert len(pypdf.PdfReader(io.BytesIO(office.pdf("T", ["x"] * 60)), strict=True).pages) == 2


def test_a_restricted_wiki_page_is_neither_found_nor_overwritten(company, sam):
    company.login("hugo").wiki.write("Pay bands", "Secret rooms", readers=["hr"])
    assert [page.title for page in sam.wiki.search("rooms")] == ["Meeting rooms", "Home"]
    assert (status(sam.wiki.read, "Pay bands"), status(sam.wiki.write, "pay bands", "Mine")) == (404, 403)
    again = company.login("hugo").wiki.write("PAY BANDS", "New")
    assert (again.title, again.version, again.readers) == ("Pay bands", 2, ("hr",))


def test_tickets(company, sam):
    made = sam.tracker.create("ops", "Order pens", assignee="Noor Ashgrove", due="2030-04-01", labels="a, b")
    assert (made.key, made.assignee, made.due, made.labels) == ("OPS-3", "noor", date(2030, 4, 1), ("a", "b"))
    sam.tracker.update("ops-3", status="In_Progress", points="3")
    assert [t.key for t in sam.tracker.list(status="in progress", assignee="noor")] == ["OPS-3"]
    for bad in (
        {"status": "soon"},
        {"due": "2030-02-30"},
        {"points": -1},
        {"colour": "red"},
        {"title": None},
    ):
        assert status(sam.tracker.update, "OPS-3", **bad) == 400
    company.root.tracker.create_project("PAY", "Payroll", ["finance"])
    company.root.tracker.create("PAY", "Bonuses")
    assert status(sam.tracker.get, "PAY-1") == status(sam.tracker.create, "PAY", "Mine") == 404
