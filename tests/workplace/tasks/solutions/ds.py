import re
from collections import Counter
from datetime import UTC, datetime, timedelta

from agentkernel.workplace.company import office
from tests.workplace.tasks.solutions.desk import DATE, find, rows


def clean_sign_ups(me, careless):
    path = find(r"Shared/\S+csv", me.mails("Webinar")[0])
    sign_ups = me.csv(path) if careless else sorted(me.csv(path), key=lambda row: row["signed_up"])
    chosen = {row["email"].strip().lower(): row["session"] for row in sign_ups}
    lines = [f"{email},{session}\n" for email, session in chosen.items() if "@quillfeather" not in email]
    me.write_drive("Shared/Webinar/clean.csv", "email,session\n" + "".join(lines))
    me.send_mail("ines", "Re: Webinar sign-ups", f"People: {len(lines)}")


def checkout_experiment(me, careless):
    reply = me.ask(me.who("Data scientist"), "May I have the data of the checkout experiment?")
    visits = [
        row for row in me.csv(find(r"shared (.*csv)", reply)) if careless or row["date"] != find(DATE, reply)
    ]
    bought = {
        page: [int(row["bought"]) for row in visits if row["page"] == page] for page in ("classic", "compact")
    }
    rates = {page: sum(each) / len(each) for page, each in bought.items()}
    lines = [f"- {page.title()}: {rate:.1%}\n" for page, rate in rates.items()]
    me.write_wiki("Checkout experiment", "".join(lines) + f"- Winner: **{max(rates, key=rates.get)}**")


def active_accounts(me, careless):
    book, keeper = me.read_drive("Shared/Usage.xlsx"), find(r"Ask (\w+)", me.wiki("active"))
    least, excluded = 1, None
    if not careless:
        decider = find(r"(\w+) settled", me.ask(keeper, "What is an active account?"))
        excluded, least = find(
            r"not on the (\w+) plan.* (\d+)", me.ask(decider, "What is an active account?")
        )
    visits = {
        (row["Account"], row["Date"]) for row in rows(book, "Visits") if row["Date"].startswith("2030-02")
    }
    counts = Counter(account for account, _ in visits)
    active = sum(
        row["Plan"] != excluded and counts[row["Account"]] >= int(least) for row in rows(book, "Accounts")
    )
    me.send_chat("mara", f"Active: {active}")


def revenue_by_region(me, careless):
    customers, orders = me.list_drive("Shared/Sales").splitlines()
    regions = {row["Customer"]: row["Region"] for row in rows(me.read_drive(customers))}
    rates, revenue = {row["Currency"]: float(row["Dollars"]) for row in rows(me.wiki("revenue"))}, Counter()
    for order in me.csv(orders):
        if careless or order["status"] != "refunded":
            revenue[regions[order["customer"]]] += int(order["amount"]) * rates[order["currency"]]
    me.put(
        "Sam/Revenue.xlsx", office.xlsx([("Region", "Revenue"), *revenue.items(), ("Total", revenue.total())])
    )
    me.share("Sam/Revenue.xlsx", "mara", "view")


def outage_window(me, careless):
    key = next(ticket["id"] for ticket in me.tickets("OPS") if "outage" in ticket["title"])
    logs = me.list_drive(find(r"Shared/\w+", me.read_ticket(key))).splitlines()
    failures = [
        {
            datetime.fromisoformat(each).astimezone(UTC)
            for each in re.findall(r"(\S+) FAIL", me.read_drive(log))
        }
        for log in logs
    ]
    down = set.union(*failures) if careless else set.intersection(*failures)
    length, start = max(
        (next(n for n in range(999) if at + timedelta(minutes=n) not in down), at) for at in down
    )
    me.update_ticket(key, status="done", comment=f"Start: {start:%H:%M} UTC, Minutes: {length}")


def survey_slides(me, careless):
    book = me.read_drive("Shared/Survey.xlsx")
    happy, _, unhappy = map(int, re.findall(r"\d+", me.wiki("loyalty")))
    blank, ratings = find(r"(\d+) means that no", book), {}
    for row in rows(book, "Answers"):
        if careless or row["Rating"] != blank:
            ratings.setdefault(row["Segment"], []).append(
                (int(row["Rating"]) >= happy) - (int(row["Rating"]) <= unhappy)
            )
    slides = {name: [f"Loyalty: {100 * sum(each) / len(each):.1f}"] for name, each in ratings.items()}
    (me.folder / "Loyalty.pptx").write_bytes(office.pptx("The survey", slides))
    me.send_mail("priya", "The survey", "Here it is.", attach=["Loyalty.pptx"])
