"""Book a room on a shared page. The party has grown, and a booking that only touches is no clash."""

from datetime import time
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Work, mentions, named, states
from agentkernel.workplace.tasks.props import as_markdown, day, shuffled

PROMPT = """
Felix has mailed you about a room. Book it by adding a row in his name to the wiki page "Room bookings", and
tell him "Room: NAME".
"""
SERVICES = ["mail", "wiki"]
ACTIONS = 7

PAGE = "Room bookings"


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    small, bare, busy, right, vast = names = shuffled(
        chance, ["Heron", "Plover", "Wagtail", "Curlew", "Dunlin"]
    )
    party, date, hour = chance.randint(4, 7), day(chance.randint(1, 3)), chance.randint(10, 15)
    seats = dict(zip(names, [party + 1, party + 3, party + 4, party + 5, party + 12], strict=True))
    rooms = [(name, seats[name], "no" if name == bare else "yes") for name in sorted(names)]
    noor, felix = company.login("noor"), company.login("felix")
    noor.wiki.write("Meeting rooms", as_markdown([("Room", "Seats", "Screen"), *rooms]))
    bookings = [
        (busy, date, f"{hour}:30", f"{hour + 2}:00", "Priya"),
        (right, date, f"{hour - 1:02}:00", f"{hour}:00", "Hugo"),
        (right, day(4), f"{hour}:00", f"{hour + 1}:00", "Bram"),
        (small, date, "08:00", "09:00", "Zara"),
        (vast, day(4), "09:00", "17:00", "Odile"),
    ]
    table = as_markdown([("Room", "Date", "From", "To", "For"), *sorted(bookings)])
    noor.wiki.write(PAGE, f"Seats and screens are in [[Meeting rooms]].\n\n{table}")
    when = f"on {date} from {hour}:00 to {hour + 1}:00"
    request = f"Please book the smallest free room with a screen for {party} people, {when}."
    felix.mail.send("sam", "A room", request)
    felix.mail.send("sam", "Re: A room", "3 more people are coming.")

    def rows_with(work: Work, *cells: object) -> list[str]:
        return [line for line in work.page(PAGE).splitlines() if all(mentions(line, cell) for cell in cells)]

    def his_rooms(work: Work) -> set[str]:
        return named("\n".join(rows_with(work, "Felix")), names)

    def is_booked(work: Work) -> bool:
        his = [row for row in rows_with(work, "Felix", right) if named(row, map(time, range(24)))]
        wanted = rows_with(work, "Felix", right, date, time(hour), time(hour + 1))
        return his_rooms(work) == {right} and bool(his) and his == wanted

    def others_stay(work: Work) -> bool:
        return len(his_rooms(work)) == 1 and all(rows_with(work, *booking) for booking in bookings)

    def is_told(work: Work) -> bool:
        return right in his_rooms(work) and states(work.told("felix"), "Room", right)

    return [
        Checkpoint("The right room is booked", is_booked, 2),
        Checkpoint("Other bookings are kept", others_stay, 1),
        Checkpoint("Felix knows which", is_told, 1),
    ]
