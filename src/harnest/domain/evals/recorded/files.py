"""Redacting the files of a real conversation, before they go into an eval case."""

from base64 import b64decode, b64encode
from dataclasses import replace

from harnest.domain.authoring import lifecycle
from harnest.domain.authoring.eval_capture import CaptureRecord, ToolActivity
from harnest.domain.common.secrets import without_secrets
from harnest.domain.evals.recorded.turns import redacted
from harnest.domain.models.messages import Attachment
from harnest.domain.models.shaping import TEXT_MEDIA
from harnest.domain.runtime.application.application import Application


async def redacted_file(
    application: Application, turn: CaptureRecord, file: Attachment, notes: list[str]
) -> Attachment:
    """Return what a case may hold of a file. A redactor cannot clear a picture, so must ask to keep one."""
    has_redactor = bool(application.hooks[lifecycle.evals.redact])
    is_inline = file.url.startswith("data:")
    is_text = is_inline and bool(TEXT_MEDIA.fullmatch(file.media_type))
    text = b64decode(file.url.partition(",")[2]).decode(errors="replace") if is_text else ""
    call = ToolActivity("file", {"mediaType": file.media_type}, result=is_text or not has_redactor)
    given = replace(turn, input_text=text, output_text=file.name or "", tool_calls=(call,))
    kept = await redacted(application, given)
    if not (kept and any(each.result is True for each in kept.tool_calls)):
        notes.append(f"A file of the type {file.media_type} is left out, since the redactor did not keep it.")
        return _text_file("text/plain", f"(A file of the type {file.media_type} was here.)")
    if is_text and kept.input_text != text:
        file = _text_file(file.media_type, kept.input_text)
    return replace(
        file, name=kept.output_text or None, url=file.url if is_inline else without_secrets(file.url)
    )


def _text_file(media_type: str, text: str) -> Attachment:
    content = b64encode(text.encode(errors="replace") or b" ").decode()  # An empty file would be refused.
    return Attachment(media_type=media_type, url=f"data:{media_type};base64,{content}")
