"""Sending a finished audit by e-mail and to a webhook."""

import json
import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path

import requests

from qcnode.settings.operation import Email, Webhook

_TIMEOUT_S = 30


def send_email(settings: Email, stem: Path) -> None:
    audit, message = json.loads(stem.with_suffix(".json").read_bytes()), EmailMessage()
    message["Subject"] = f"MRI quality audit {audit['date']}: {audit['headline']}"
    message["From"], message["To"] = settings.sender, ", ".join(settings.recipients)
    message["Date"], message["Message-ID"] = (
        formatdate(),
        make_msgid(domain=settings.sender.partition("@")[2]),
    )
    lines = [f"- {one['scanner'] or 'The node'}: {one['text']}" for one in audit["actions"]]
    message.set_content(
        "\n".join([f"{audit['headline']}.", "", *lines, "", "The full audit is attached."])
    )
    for form in ("html", "csv"):
        path = stem.with_suffix(f".{form}")
        message.add_attachment(path.read_text("utf-8"), subtype=form, filename=path.name)

    address, trust = (settings.host, settings.port), ssl.create_default_context()
    if settings.security == "tls":
        server: smtplib.SMTP = smtplib.SMTP_SSL(
            *address, "qcnode", timeout=_TIMEOUT_S, context=trust
        )
    else:
        server = smtplib.SMTP(*address, "qcnode", timeout=_TIMEOUT_S)
    with server:
        if settings.security == "starttls":
            server.starttls(context=trust)
        if settings.user and settings.password:
            server.login(settings.user, settings.password.read())
        server.send_message(message)


def call_webhook(settings: Webhook, stem: Path) -> None:
    """`text` is what chat services show. It holds nothing from a header."""
    audit = json.loads(stem.with_suffix(".json").read_bytes())
    headers = {"Authorization": f"Bearer {settings.token.read()}"} if settings.token else {}
    body = {"text": f"MRI quality audit {audit['date']}: {audit['headline']}", **audit}
    try:
        answer = requests.post(
            settings.url, json=body, headers=headers, timeout=_TIMEOUT_S, allow_redirects=False
        )
    except requests.RequestException as error:  # its message has the URL, which is often a secret
        raise OSError(f"it cannot be reached ({type(error).__name__})") from None
    if answer.status_code >= 300:
        raise OSError(f"it answered {answer.status_code}")
