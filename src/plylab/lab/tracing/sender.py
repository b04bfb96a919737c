"""The process that holds the Langfuse SDK, so that its work and its waits are never a game's.

It reads a project from its first line of input, then a batch of observations from each line, and
answers each batch with a line: null once Langfuse has accepted it, or else the reason.
"""

import gzip
import json
import os
import sys
from collections.abc import Sequence
from itertools import islice
from typing import Any

import httpx
import langfuse
from langfuse import Langfuse, LangfuseGeneration, LangfuseSpan
from langfuse import LangfuseOtelSpanAttributes as Attributes
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.id_generator import IdGenerator

from plylab.lab.tracing.settings import Project, explain_status

TIMEOUT_S = 5
# The SDK writes its public key into every batch. It is given this word, as it posts nothing.
_NO_KEY = "plylab"


class _GivenIds(IdGenerator):
    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


class Sender:
    """The SDK makes the spans. They are posted here, because it does not say if a batch arrived."""

    def __init__(self, project: Project) -> None:
        self._ids = _GivenIds()
        self._spans = InMemorySpanExporter()
        self._provider = TracerProvider(
            resource=Resource({"service.name": "plylab"}), id_generator=self._ids
        )
        self._sdk = Langfuse(
            public_key=_NO_KEY,
            secret_key=_NO_KEY,
            base_url=project.base_url,
            tracer_provider=self._provider,
            span_exporter=self._spans,
        )
        # The SDK's own tracer, which unlike `start_observation` takes a start time.
        self._tracer = self._provider.get_tracer(
            "langfuse-sdk", langfuse.__version__, attributes={"public_key": _NO_KEY}
        )
        self._http = httpx.Client(
            base_url=project.base_url,
            auth=(project.public_key, project.secret_key),
            timeout=TIMEOUT_S,
            headers={
                "content-type": "application/x-protobuf",
                "content-encoding": "gzip",
                "x-langfuse-sdk-name": "python",
                "x-langfuse-sdk-version": langfuse.__version__,
                "x-langfuse-public-key": project.public_key,
                "x-langfuse-ingestion-version": "4",
            },
        )

    def send(self, observations: Sequence[dict[str, Any]]) -> str | None:
        self._spans.clear()
        for observation in observations:
            self._begin(observation).end(end_time=observation["end_ns"])
        self._provider.force_flush()
        spans = self._spans.get_finished_spans()
        if len(spans) != len(observations):
            return f"The SDK kept {len(spans)} of {len(observations)} observations."
        return self._post(spans)

    def _begin(self, seen: dict[str, Any]) -> LangfuseSpan | LangfuseGeneration:
        self._ids.trace_id, self._ids.span_id = int(seen["trace_id"], 16), int(seen["id"], 16)
        context = None
        if parent_id := seen.get("parent_id"):
            sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
            parent = trace.SpanContext(self._ids.trace_id, int(parent_id, 16), False, sampled)
            context = trace.set_span_in_context(trace.NonRecordingSpan(parent))
        of_trace = {
            Attributes.TRACE_NAME: seen["trace_name"],
            Attributes.TRACE_SESSION_ID: seen["session"],
            Attributes.TRACE_USER_ID: seen["user"],
            Attributes.TRACE_TAGS: seen["tags"],
            Attributes.RELEASE: seen["version"],
        }
        span = self._tracer.start_span(
            seen["name"],
            context,
            attributes={name: value for name, value in of_trace.items() if value},
            start_time=seen["start_ns"],
        )
        # The SDK takes any span whose parent is not open in this process for a root.
        span.set_attribute(Attributes.IS_APP_ROOT, not parent_id)
        facts = {name: seen[name] for name in ("input", "output", "metadata", "version")}
        if seen.get("error"):
            facts |= {"level": "ERROR", "status_message": seen["error"]}
        kind = LangfuseGeneration if "generation" in seen else LangfuseSpan
        return kind(
            otel_span=span, langfuse_client=self._sdk, **facts, **seen.get("generation", {})
        )

    def _post(self, spans: Sequence[ReadableSpan]) -> str | None:
        body = gzip.compress(encode_spans(spans).SerializeToString(), compresslevel=3)
        try:
            with self._http.stream("POST", "/api/public/otel/v1/traces", content=body) as response:
                # A short receipt is read to its end, which keeps the connection. Others are left.
                list(islice(response.iter_raw(), 4))
        except httpx.HTTPError as error:
            return f"It is not answering ({type(error).__name__})."
        if not response.is_success:
            return explain_status(response.status_code)
        if "html" in response.headers.get("content-type", ""):
            return "It answered with a web page. Check LANGFUSE_BASE_URL."
        return None


def main() -> None:
    # Sampling or a limit would lose costs, and a reply that looks like a file is still text.
    for name in list(os.environ):
        if name.startswith(("OTEL_", "LANGFUSE_")) and name != "LANGFUSE_TRACING_ENVIRONMENT":
            del os.environ[name]
    os.environ["LANGFUSE_MEDIA_UPLOAD_ENABLED"] = "false"
    sender = Sender(Project(**json.loads(sys.stdin.readline())))
    for line in sys.stdin:
        print(json.dumps(sender.send(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
