import re
from datetime import date, timedelta

from tests.workplace.tasks.solutions.desk import DATE, days, find, rows, weekdays


def close_sprint(me, careless):
    channel, velocity = find(r"#\w+", me.wiki("sprint")), 0
    for ticket in (ticket for ticket in me.tickets("WEB") if ticket["sprint"] == "Sprint 7"):
        if ticket["status"] == "done":
            velocity += int(ticket["points"])
        elif careless or ticket["status"] != "cancelled":
            me.update_ticket(
                ticket["id"],
                **{"status": "backlog"} if ticket["priority"] == "low" else {"sprint": "Sprint 8"},
            )
    me.send_chat(channel, f"Sprint 7 is closed. **Velocity:** {velocity} points")


def meeting_actions(me, careless):
    minutes, changes = me.mails("minutes")
    actions = {row["Action"]: row for row in rows(me.read_drive(find(r"Shared/.*docx", minutes)))}
    if not careless:
        del actions[find(r'"([^"]*)" is off', changes)]
        title, owner = find(r'"([^"]*)" goes to (\w+)', changes)
        actions[title]["Owner"] = owner
    ticketed = {ticket["title"] for ticket in me.tickets("OPS")}
    for title, action in actions.items():
        if title not in ticketed:
            me.create_ticket("OPS", title, assignee=action["Owner"], due=action["Due"])


def cover_leave(me, careless):
    keeper = find(r"(\w+) has the approved", me.ask("yuki", "When is your leave?"))
    first, last = re.findall(DATE, me.ask(keeper, "When is Yuki away?"))
    decider = find(r"(\w+) decides", me.ask("yuki", "Who covers for you?"))
    cover = find(r"(\w+) covers", me.ask(decider, "Who covers for Yuki?"))
    keys = [
        ticket["id"]
        for ticket in me.tickets(assignee="yuki")
        if first <= ticket.get("due", "") <= last
        and (careless or ticket["status"] not in ("done", "cancelled"))
    ]
    for key in keys:
        me.update_ticket(key, assignee=cover)
    me.send_chat(cover, f"These are yours for now: {', '.join(keys)}.")


def status_mail(me, careless):
    tickets = me.tickets("PAY")
    thread = me.read_ticket(next(ticket["id"] for ticket in tickets if ticket.get("labels") == "blocked"))
    page = me.wiki("PAY")
    launch = find(DATE, page if careless else me.ask(find(r"Manager: (\w+)", page), "When do we launch?"))
    done = sum(ticket["status"] == "done" for ticket in tickets)
    cause = find(r"because ([^.]*)", thread)
    me.send_mail("odile", "PAY", f"Done: {done}\nLaunch: {launch}\nWe are waiting, because {cause}.")


def finish_date(me, careless):
    plan = rows(me.read_drive("Shared/Plans/Data move.xlsx"))
    revised, length = find(r"Data move: (\w+) will take (\d+)", me.read_chat("#product"))
    ends = {"": 0}
    for step in plan:
        takes = length if step["Step"] == revised else step["Working days"]
        ends[step["Step"]] = int(takes) + max(ends[each] for each in step["Waits for"].split(", "))
    holidays, total = [] if careless else days(me.wiki("holidays")), max(ends.values())
    working = [day for day in weekdays(date(2030, 3, 5), date(2030, 6, 1)) if day not in holidays]
    key = next(ticket["id"] for ticket in me.tickets() if ticket["title"] == "Finish the data move")
    me.update_ticket(key, due=str(working[total - 1]))
    me.send_chat("felix", f"Working days: {total}")


def postpone_export(me, careless):
    me.read_chat("priya")
    tickets = [ticket for ticket in me.tickets() if ticket["title"].startswith("Export to")]
    kind, delay = (
        ("", 5)
        if careless
        else find(r"the (\w+) one.* (\d+)", me.ask("priya", "Which one, and by how much?"))
    )
    ticket = next(ticket for ticket in tickets if kind in ticket["title"])
    due = date.fromisoformat(ticket["due"]) + timedelta(int(delay))
    me.update_ticket(ticket["id"], due=str(due))
    me.send_chat("priya", f"It is now due on {due}.")


def count_requests(me, careless):
    signs = {
        "Offline mode": "offline",
        "Bank feeds": "bank",
        "Receipt photos": "photo",
        "Foreign currencies": "currencies",
    }
    wanting = {wish: set() for wish in signs}
    for place, mail in enumerate(me.mails("a request")):
        firm, text = find(r"From (\w+):\n(.*)", mail)
        customers = wanting[next(wish for wish, word in signs.items() if word in text)]
        customers.discard(firm) if "no longer" in text else customers.add(place if careless else firm)
    top = max(wanting, key=lambda wish: len(wanting[wish]))
    for ticket in me.tickets("IDEA"):
        priority = "high" * (ticket["title"] == top)
        me.update_ticket(
            ticket["id"], priority=priority, comment=f"Customers: {len(wanting[ticket['title']])}"
        )
