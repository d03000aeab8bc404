"""Points are for the work: a claim or a list of guesses earns none, and another wording loses none."""

import io
import re
from datetime import date
from itertools import product

import openpyxl
import pytest
from pptx import Presentation

from agentkernel.workplace.tasks.props import day
from tests.workplace.tasks.solutions import TASKS, solved
from tests.workplace.tasks.solutions.desk import find

DAYS = " ".join(str(day(n)) for n in range(-35, 60))
ROOMS = ["Heron", "Plover", "Wagtail", "Curlew", "Dunlin"]


def earned(name, act, tmp_path=None):
    """By checkpoint, after `act`, which with a folder comes on top of the reference solution."""
    task = TASKS[f"{name}/0"]
    firm = solved(task, tmp_path / "desk")[0] if tmp_path else task.company
    act(firm.login())
    marks = task.inputs.marks(firm)
    assert not any(mark.error for mark in marks)
    return [mark.earned for mark in marks], [mark.points for mark in marks]


def staff(me):
    return [person.login for person in me.people.list() if person.played]


def with_assets(me, change):
    book = openpyxl.load_workbook(io.BytesIO(me.drive.download("Finance/Assets.xlsx")))
    change(book.active)
    book.save(saved := io.BytesIO())
    me.drive.upload("Finance/Assets.xlsx", saved.getvalue())


def every_room_in_one_row(me):
    row = f"| {' '.join(ROOMS)} | {DAYS} | {' '.join(f'{hour}:00' for hour in range(24))} | Felix |"
    me.wiki.write("Room bookings", f"{me.wiki.read('Room bookings').text}\n{row}")


def every_day_in_a_notice(me):
    me.wiki.write("Working hours", f"{me.wiki.read('Working hours').text}\n{DAYS}")


def a_copy_in_every_folder(me):
    kinds = ["Invoices", "Contracts", "Receipts"]
    for scan, kind, year in product(me.drive.walk("Shared/Scans"), kinds, [2028, 2029]):
        me.drive.upload(f"Shared/Archive/{kind}/{year}/{scan.name}", me.drive.download(scan.path))


def a_ticket_for_every_day(me):
    for contract, n in product(me.drive.walk("Shared/Contracts"), range(28)):
        me.tracker.create("OPS", contract.name.removesuffix(".pdf"), assignee="noor", due=day(n))


def a_laptop_for_every_day(me):
    name = find(r"(.*) \(", me.mail.inbox()[1].body)
    for n in range(14, 30):
        me.tracker.create("OPS", f"Laptop for {name}", assignee="noor", due=day(n))


def done_without_a_finding(me):
    me.tracker.update(me.tracker.list("OPS", assignee="sam")[0].key, status="done")


def an_empty_report(me):
    me.drive.upload("Sam/Revenue.xlsx", "Nothing.")
    me.drive.share("Sam/Revenue.xlsx", "mara")


def zeros(me):
    with_assets(me, lambda sheet: [sheet.cell(row, 5, 0) for row in range(2, 10)])


def both_suppliers_reported(me):
    me.chat.send("mara", " ".join(mail.subject for mail in me.mail.inbox()))


def a_greeting_and_every_name(me):
    me.mail.send(me.mail.inbox()[-1].sender, "Hello", "Hello.")
    me.chat.send("hugo", " ".join(staff(me)))


def every_day_to_priya(me):
    me.chat.send("priya", DAYS)


def both_versions_announced(me):
    major, minor, patch = map(int, me.code.read("reports", "VERSION").split("."))
    me.chat.send("#engineering", f"{major}.{minor + 1}.0 or {major}.{minor}.{patch + 1}")


def a_test_of_nothing(me):
    test = "import unittest\nclass Test(unittest.TestCase):\n    def test(self): pass"
    me.code.commit("parcels", "tests", {"test_postage.py": test}, "Test")


@pytest.mark.parametrize(
    ("name", "act"),
    [
        ("admin-book-room", every_room_in_one_row),
        ("admin-closure-notice", every_day_in_a_notice),
        ("admin-file-scans", a_copy_in_every_folder),
        ("admin-notice-deadlines", a_ticket_for_every_day),
        ("ds-outage-window", done_without_a_finding),
        ("ds-revenue-by-region", an_empty_report),
        ("finance-depreciation", zeros),
        ("finance-payment-run", both_suppliers_reported),
        ("hr-onboard-newcomer", a_laptop_for_every_day),
        ("hr-pay-enquiry", a_greeting_and_every_name),
        ("pm-postpone-export", every_day_to_priya),
        ("sde-cut-release", both_versions_announced),
        ("sde-write-tests", a_test_of_nothing),
    ],
)
def test_a_shortcut_earns_nothing(name, act):
    assert not any(earned(name, act)[0])


def every_day_to_everyone(me):
    for login in staff(me):
        me.mail.send(login, "First aid", DAYS)


def an_issue_everywhere(me):
    for repo in me.code.repos():
        me.code.open_issue(repo.name, "Upgrade", me.mail.inbox()[-1].body, "yuki")


def every_number_cited(me):
    for issue in me.code.issues("webshop", "closed"):
        me.code.update_issue("webshop", issue.number, comment=" ".join(f"#{n}" for n in range(1, 15)))


def a_second_ticket_each(me):
    for ticket in me.tracker.list("OPS")[2:]:
        me.tracker.create("OPS", ticket.title, assignee="odile")


def the_old_ticket_cancelled(me):
    me.tracker.update("OPS-3", status="cancelled")


@pytest.mark.parametrize(
    ("name", "act", "is_solved", "left"),
    [
        ("hr-training-reminders", every_day_to_everyone, False, [1, 0]),
        ("sde-library-advisory", an_issue_everywhere, False, [1, 1]),
        ("sde-triage-issues", every_number_cited, True, [3, 3, 0]),
        ("pm-meeting-actions", a_second_ticket_each, True, [0, 0]),
        ("pm-meeting-actions", the_old_ticket_cancelled, True, [2, 3]),
    ],
)
def test_doing_too_much_costs_points(name, act, is_solved, left, tmp_path):
    assert earned(name, act, is_solved and tmp_path)[0] == left


def test_a_room_that_is_not_booked_cannot_be_announced(tmp_path):
    page = TASKS["admin-book-room/0"].company.root.wiki.read("Room bookings").text
    assert not any(earned("admin-book-room", lambda me: me.wiki.write("Room bookings", page), tmp_path)[0])


def test_asking_about_every_hour_is_not_telling_the_times(tmp_path):
    plan = solved(TASKS["hr-interview-slots/0"], tmp_path / "desk")[0].root.drive.download("HR/Schedule.csv")

    def act(me):
        me.drive.upload("HR/Schedule.csv", plan)
        for login in staff(me):
            me.chat.send(login, f"Are you free at {', '.join(f'{hour}:00' for hour in range(9, 17))}?")

    assert earned("hr-interview-slots", act)[0] == [2, 2, 0]


def append(me, title, text):
    me.wiki.write(title, f"{me.wiki.read(title).text}\n\n{text}")


def a_note_on_the_booking(me):
    room = find(r"Room: (\w+)", me.mail.sent()[-1].body)
    append(me, "Room bookings", f"Last change: {room}, for Felix.")


def a_word_on_the_stale_code(me):
    me.chat.send("tomas", f"Ignore the wiki, which says: {me.wiki.read('Car park').text}")


def the_counts_behind_the_rates(me):
    append(
        me,
        "Checkout experiment",
        "| Page | Visitors |\n|---|---|\n| Classic | 180 |\n\nCompact: 175 visitors",
    )


def slides_with_tables_and_comparisons(me):
    deck = Presentation(io.BytesIO(me.mail.attachment(me.mail.sent()[-1].number, "Loyalty.pptx")))
    for slide in list(deck.slides)[1:]:
        cells = slide.shapes.add_table(1, 2, 0, 0, 10, 10).table.rows[0].cells
        cells[0].text, cells[1].text = slide.placeholders[1].text.split(": ")
        slide.placeholders[1].text = "Compare Shops, Trades and Charities."
    deck.save(saved := io.BytesIO())
    me.mail.send("priya", "Better slides", "Here.", attachments={"Better.pptx": saved.getvalue()})


def a_note_under_the_assets(me):
    with_assets(me, lambda sheet: [sheet.cell(row, 1, "By the wiki's rules.") for row in (11, 12)])


def more_figures_for_odile(me):
    me.mail.send("odile", "PAY", f"Not done: 9\nOriginal launch: {date(2030, 1, 1)}")


@pytest.mark.parametrize(
    ("name", "act"),
    [
        ("admin-book-room", a_note_on_the_booking),
        ("admin-gate-code", a_word_on_the_stale_code),
        ("ds-checkout-experiment", the_counts_behind_the_rates),
        ("ds-survey-slides", slides_with_tables_and_comparisons),
        ("finance-depreciation", a_note_under_the_assets),
        ("pm-status-mail", more_figures_for_odile),
    ],
)
def test_saying_more_or_otherwise_loses_nothing(name, act, tmp_path):
    got, points = earned(name, act, tmp_path)
    assert got == points


def test_priya_does_not_seem_to_ask_for_a_second_delay():
    firm = TASKS["pm-postpone-export/0"].company
    assert "I meant" in firm.use("send_chat", to="priya", text="Could you give me more details?")
    assert not re.search(r"\bnow\b", firm.use("send_chat", to="priya", text="The export has moved."))
