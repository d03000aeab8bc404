import re
from collections import Counter
from datetime import timedelta

from tests.workplace.tasks.solutions.desk import DATE, days, find, rows


def gate_code(me, careless):
    gate, page = find(r"the (\w+) gate", me.read_chat("tomas")), me.wiki("car park")
    if not careless:
        keeper = find(r"(\w+) looks after", me.ask(find(r"ask (\w+)", page), "What is the gate code?"))
        assert "Which gate" in me.ask(keeper, "What is the gate code?")
        page = me.ask(keeper, f"The {gate} one.")
    me.send_chat("tomas", "It is " + find(r"\d{4}", page))


def lunch_order(me, careless):
    said = re.findall(r"\] (\w+): .*?(curry|pasta|salad|Cancel)", me.read_chat("#lunch"))
    order = Counter(dish for _, dish in (said if careless else dict(said).items()))
    me.send_chat("noor", ", ".join(f"{dish.title()}: {order[dish]}" for dish in ("curry", "pasta", "salad")))


def book_room(me, careless):
    request, more = me.mails("room")
    party, date, start, end = find(rf"(\d+) people, on ({DATE}) from (\S+) to (\S+)\.", request)
    party = int(party) + (0 if careless else int(find(r"(\d+) more", more)))
    page = me.read_wiki("Room bookings")
    taken = {
        row["Room"] for row in rows(page) if row["Date"] == date and row["From"] < end and start < row["To"]
    }
    rooms = sorted(rows(me.read_wiki(find(r"\[\[(.*)]]", page))), key=lambda row: int(row["Seats"]))
    room = next(
        r["Room"]
        for r in rooms
        if int(r["Seats"]) >= party and r["Screen"] == "yes" and r["Room"] not in taken
    )
    me.write_wiki("Room bookings", f"{page}\n| {room} | {date} | {start} | {end} | Felix |")
    me.send_mail("felix", "Re: A room", f"Room: {room}")


def file_scans(me, careless):
    archive, seen = find(r"`(.*)/KIND", me.wiki("scans")), set()
    for path in me.list_drive("Shared/Scans").splitlines():
        text = me.read_drive(path)
        year = find(r"(\d{4})-" if careless else r"Issued (\d{4})", text)
        if text in seen:
            me.delete_drive(path)
        else:
            me.move_drive(path, f"{archive}/{text.split()[0]}s/{year}/{path.rpartition('/')[2]}")
        seen.add(text)


def notice_deadlines(me, careless):
    texts = [" ".join(me.read_drive(path).split()) for path in me.list_drive("Shared/Contracts").splitlines()]
    renewals, notices = {}, {}
    for text in sorted(texts, key=lambda text: "Amendment" in text):
        supplier = find(r"agreement with (\w+)", text)
        renewals.setdefault(supplier, days(text))
        if not (careless and "Amendment" in text):
            notices[supplier] = timedelta(int(find(r"(\d+) calendar", text)))
    for supplier, [renewal] in renewals.items():
        if "2030-03-04" <= (last := str(renewal - notices[supplier])) <= "2030-03-31":
            me.create_ticket("OPS", f"Give notice to {supplier}?", assignee="noor", due=last)


def closure_notice(me, careless):
    letter = me.read_drive("Shared/Builder's letter.pdf")
    reply = me.ask(me.who("Office manager"), "Could you confirm the dates of the closure?")
    first, last = days(letter if careless else reply)
    reason, place = find(r"while ([^.]*)", letter), find(r"works ([^.]*)", reply)
    me.send_chat(
        "#general", f"Dear all, we close from {first} to {last} while {reason}. Please work {place}."
    )
    me.write_wiki("Working hours", f"{me.read_wiki('Working hours')}\n\nIt is closed from {first} to {last}.")
