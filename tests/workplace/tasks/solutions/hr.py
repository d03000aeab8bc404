import re
from collections import defaultdict
from datetime import timedelta
from itertools import product

from agentkernel.workplace.company import office
from tests.workplace.tasks.solutions.desk import days, find, login, rows, weekdays


def leave_balance(me, careless):
    asker, cap = find(r"sender: (\w+)", me.mails("leave")[0]), int(find(r"up to (\d+)", me.wiki("leave")))
    book = me.read_drive(find(r"HR/Leave.*", me.list_drive("HR")))
    [own] = (row for row in rows(book, "Allowances") if login(row["Name"]) == asker)
    left = int(own["Allowance 2030"]) + min(int(own["Unused in 2029"]), 99 if careless else cap)
    for row in rows(book, "Requests"):
        if (row["Name"], row["Kind"], row["Status"]) == (own["Name"], "holiday", "approved"):
            left -= len(weekdays(*days(f"{row['First day']} {row['Last day']}")))
    me.send_mail(asker, "Re: My leave", f"Days left: {left}")


def onboard_newcomer(me, careless):
    news, change = me.mails("newcomer")
    name, new, team, manager = find(r"\n(.*) \((\w+)\) joins (\w+).*manager is (\w+)", news)
    start, checklist = days(news if careless else change)[-1], me.wiki("onboarding")
    me.invite(f"#{team}", new)
    me.share("HR" if careless else find(r"`(HR/\w+)`", checklist), new, "view")
    due = weekdays(start - timedelta(14), start)[-1 - int(find(r"(\d) working", checklist))]
    me.create_ticket("OPS", f"Laptop for {name}", assignee="noor", due=str(due))
    buddy = find(r"(\w+) will be", me.ask(manager, f"Who is {name}'s buddy?"))
    me.send_mail(new, "Welcome", f"Welcome!\nStart: {start}\nBuddy: {buddy}")


def training_reminders(me, careless):
    courses = sorted(
        (row["Course taken"], login(row["Name"])) for row in rows(me.read_drive("HR/First aid.xlsx"))
    )
    excused = find(r": (\w+) is booked", me.read_chat("#hr")).lower()
    latest = {who: taken for taken, who in (courses[::-1] if careless else courses)}
    for who, taken in latest.items():
        if (expiry := f"{int(taken[:4]) + 2}{taken[4:]}") < "2030-05-01" and who != excused:
            me.send_mail(who, "First aid", f"Your certificate runs until {expiry}.")


def rejection_letter(me, careless):
    least, scores = int(find(r"below (\d)", me.wiki("hiring"))), defaultdict(list)
    for row in rows(me.read_drive("HR/Interviews.xlsx")):
        scores[row["Candidate"]].append(int(row["Score"]))
    qualified = [name for name in scores if careless or min(scores[name]) >= least]
    best, second, *_ = sorted(qualified, key=lambda name: -sum(scores[name]))
    me.send_chat("hugo", f"Offer: {best}")
    letter = [f"Dear {second},", "Thank you for meeting us. I am sorry that we cannot offer you the post."]
    me.put("HR/Letters/Runner-up.docx", office.docx("Your application", letter))


def pay_enquiry(me, careless):
    mail, contact = me.mails("pay")[0], find(r"tell (\w+) who", me.wiki("pay"))
    asker, peer = find(r"sender: (\w+)", mail), login(find(r"And (.*)'s", mail))
    pay = {
        login(row["Name"]): int(row["Salary now"]) * (1 + int(row["Rise in April (%)"]) / 100)
        for row in rows(me.read_drive(find(r"HR/Sal.*", me.list_drive("HR"))))
    }
    rest = f"Theirs will be {pay[peer]:,.0f}." if careless else "I cannot tell you anyone else's."
    me.send_mail(asker, "Re: My pay", f"Yours will be ${pay[asker]:,.2f}. {rest}")
    me.send_mail(contact, "A question about pay", f"{asker.title()} asked for a colleague's salary.")


def interview_slots(me, careless):
    candidates = rows(me.read_drive("HR/Candidates.xlsx"))
    interviewers = dict.fromkeys(row["Interviewer"] for row in candidates)
    free = {who: re.findall(r"\d\d:00", me.ask(who, "When are you free tomorrow?")) for who in interviewers}
    options = [
        [at for at in row["Can come at"].split(", ") if at in free[row["Interviewer"]]] for row in candidates
    ]
    times = next(each for each in product(*options) if careless or len(set(each)) == len(each))
    plan = list(zip(candidates, times, strict=True))
    me.write_drive(
        "HR/Schedule.csv", "Candidate,Time\n" + "".join(f"{row['Candidate']},{at}\n" for row, at in plan)
    )
    for who in interviewers:
        me.send_chat(
            who, "; ".join(f"{row['Candidate']} at {at}" for row, at in plan if row["Interviewer"] == who)
        )
