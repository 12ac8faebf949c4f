"""Writes to the support desk as a shopper does, with a scripted model behind the real SDK."""

from agents.models import Escalation
from agents.support.conversations import take_in
from agents.support.services import answer
from tenants.accounts.actors import WORKER
from tenants.models import Store
from tests.support.model_server import call
from tests.support.shop import command

TEE, HOODIE = "O100-1-1", "O100-2-1"
HANDED_OVER = "I have passed your message to a colleague, who will get back to you."


def proposing(action):
    return call(f"propose_{action['kind']}", **{k: v for k, v in action.items() if k != "kind"})


def status_of(order):
    return call("tell_order_status", order=order)


class Desk:
    def __init__(self, model):
        self.model = model

    def send(self, message, *turns, customer="C001"):
        self.model.say(*turns)
        whose = ("--tenant", "acme", "--store", "A", "--customer", customer)
        exit_code, result = command("support", *whose, "--message", message)
        assert (exit_code, self.model.replies) == (0, []), result
        self.reply, self.action = result["reply"], next(iter(result["actions"]), None)
        return exit_code, result

    def ask(self, message, action, customer="C001"):
        """Returns the status, code and amount, and keeps the reply."""
        calls_before = len(self.model.requests)
        self.send(message, proposing(action), customer=customer)
        assert len(self.model.requests) == calls_before + 1, self.model.last_result()
        assert self.action, self.reply
        return self.action["status"], self.action["code"], self.action["amount_minor"]

    def handed_over(self, message, *turns, customer="C001"):
        """Returns the escalation, having checked that the shopper is told of it and no more."""
        self.send(message, *turns, customer=customer)
        escalation = Escalation.objects.get(pk=self.action["escalation"], status="open")
        assert (self.reply, escalation.conversation.status) == (HANDED_OVER, "open")
        return escalation

    def mail(self, text, *turns, sender="c001@example.test", is_vouched=False, subject=""):
        self.model.say(*turns)
        how = {"channel": "mail", "is_vouched": is_vouched, "subject": subject}
        store = Store.objects.get(code="A")
        message = take_in(actor=WORKER, store=store, sender=sender, text=text, **how)
        return answer(actor=WORKER, message=message)

    def tools(self):
        return {t["function"]["name"]: t["function"] for t in self.model.requests[-1]["tools"]}

    def choices(self, tool, argument):
        field = self.tools()[tool]["parameters"]["properties"][argument]
        return field.get("items", field)["enum"]
