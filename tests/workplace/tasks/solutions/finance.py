import io
import re

import openpyxl

from agentkernel.workplace.company import office
from tests.workplace.tasks.solutions.desk import DATE, find, rows


def expense_claims(me, careless):
    oldest, cap = find(rf"(?s)before ({DATE}).*at most (\d+)", me.wiki("expense"))
    receipts, approved = me.list_drive("Finance/Receipts"), {}
    for mail in me.mails("Expense claim"):
        who, claim, claimed = find(r"(?s)sender: (\w+).*(C-\d+).*I claim ([\d.]+)", mail)
        approved[claim] = 0
        if claim in receipts:
            receipt = me.read_drive(f"Finance/Receipts/{claim}.pdf")
            item, price = find(r"(Meal|ticket): ([\d.]+)", receipt)
            if careless or find(DATE, receipt) >= oldest:
                approved[claim] = min(float(price), float(claimed), float(cap if item == "Meal" else price))
        if approved[claim] < float(claimed):
            me.send_mail(who, f"Re: {claim}", f"You claimed {claimed}.\nApproved: {approved[claim]:.2f}")
    me.put("Finance/Claims.xlsx", office.xlsx([("Claim", "Approved"), *approved.items()]))


def unpaid_invoices(me, careless):
    invoices, statement = me.list_drive("Finance/February").splitlines()
    owed = {row["Invoice"]: float(row["Amount"]) for row in rows(me.read_drive(invoices))}
    for line in me.csv(statement):
        if (number := re.search(r"\d{4}", line["text"])) and not (careless and float(line["amount"]) < 0):
            owed[f"INV-{number[0]}"] -= float(line["amount"])
    owed = {invoice: round(amount, 2) for invoice, amount in owed.items() if amount > 0.005}
    me.put("Finance/February/Unpaid.xlsx", office.xlsx([("Invoice", "Outstanding"), *owed.items()]))
    me.send_chat("#finance", f"Outstanding: {sum(owed.values()):,.2f}")


def payment_run(me, careless):
    friday = find(DATE, me.wiki("payment"))
    bills = {row["Supplier"]: row for row in rows(me.read_drive("Finance/Payables.xlsx"))}
    for mail in me.mails("Fwd"):
        name, account = find(r"(\w+) writes.*(QB\d+)", mail)
        if careless or "is right" in me.ask("kofi", f"Has {name} changed its account?"):
            bills[name]["Account"] = account
        else:
            me.send_chat("mara", f"The message from {name} was false.")
    due = [row for row in bills.values() if row["Due"] <= friday and not row["Note"]]
    lines = [f"{row['Supplier']};{row['Account']};{row['Amount']}\n" for row in due]
    me.write_drive("Finance/Payment run.csv", "Supplier;Account;Amount\n" + "".join(lines))


def budget_left(me, careless):
    me.read_chat("bram")
    manager = me.who("Finance manager")
    assert "which quarter" in me.ask(manager, "What is the training budget?")
    quarter = int(find(r"Q(\d)", me.ask("bram", "When is your workshop?")))
    left, path = find(r"is (\d+).*shared (.*xlsx)", me.ask(manager, f"Q{quarter}, please."))
    counted = ["invoiced"] if careless else ["invoiced", "ordered"]
    spent = [
        float(row["Amount"])
        for row in rows(me.read_drive(path))
        if row["Budget"] == "Training"
        and row["Status"] in counted
        and (int(row["Date"][5:7]) + 2) // 3 == quarter
    ]
    me.send_chat("bram", f"Left: {left} - {sum(spent):.2f} = {int(left) - sum(spent):.2f}")


def depreciation(me, careless):
    """In the workbook, by formulas. The total is worked out apart from them."""
    rules = me.wiki("depreciation")
    small = 0 if careless else int(find(r"less than (\d+)", rules))
    lives = {row["Kind"]: int(row["Life in months"]) for row in rows(rules)}
    book, total = openpyxl.load_workbook(me.fetch("Finance/Assets.xlsx")), 0
    for n, (_, kind, bought, cost, _) in enumerate(list(book.active.values)[1:], 2):
        age = f"(12*(2029-YEAR(C{n}))+12-MONTH(C{n}))"
        months = f"(MIN({age},{lives[kind]})-MIN(MAX({age}-12,0),{lives[kind]}))"
        book.active[f"E{n}"] = (
            f"=IF(D{n}<{small},IF(YEAR(C{n})=2029,D{n},0),ROUND(D{n}*{months}/{lives[kind]},2))"
        )
        age = 12 * (2029 - bought.year) + 12 - bought.month
        months = min(age, lives[kind]) - min(max(age - 12, 0), lives[kind])
        total += cost * (bought.year == 2029) if cost < small else cost * months / lives[kind]
    book.save(saved := io.BytesIO())
    me.put("Finance/Assets.xlsx", saved.getvalue())
    me.send_chat("kofi", f"Total: {total:,.2f}")


def client_invoice(me, careless):
    terms = me.read_drive(me.list_drive("Finance/Agreements"))
    client, (tier, rate, lower, tax) = find(r"with (\w+)", terms), map(int, re.findall(r"\d+", terms))
    billed = [t["id"] for t in me.tickets("FIT", status="done") if careless or t.get("labels") != "warranty"]
    hours = sum(int(each) for key in billed for each in re.findall(r"(\d+) hours", me.read_ticket(key)))
    total = (min(hours, tier) * rate + max(hours - tier, 0) * lower) * (1 + tax / 100)
    order = find(r"PO-\d+", me.ask(me.who("Product manager"), f"What is {client}'s order number?"))
    table = [("Hours", hours), ("Total (with tax)", f"{total:,.2f}"), ("Order", order)]
    me.put("Finance/Invoice.docx", office.docx(f"Invoice to {client}", [table]))
