"""Messages framed for a Schema Registry, to and from the JSON that the rest of a stream speaks."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

_NOT_FOUND = 404
_LATEST = {"auto.register.schemas": False, "use.latest.version": True}
_BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
_TIMEOUT_SECONDS = 10.0


class Registry:
    """A fault of the registry is a `ConnectionError`, and one of a message is a `ValueError`."""

    def __init__(self, settings: Mapping[str, str], redact: Callable[[str], str]) -> None:
        self._redact = redact
        numbers = {name: int(value) for name, value in settings.items() if value.isdecimal()}
        try:
            self._client = SchemaRegistryClient(
                {"timeout": _TIMEOUT_SECONDS, **settings, **numbers}
            )
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"the Schema Registry refused a setting: {redact(str(error))}"
            ) from None
        self._readers: dict[str, Any] = {
            "AVRO": AvroDeserializer(self._client, conf=_BY_TOPIC),
            "JSON": JSONDeserializer(None, schema_registry_client=self._client, conf=_BY_TOPIC),
        }
        self._reader_of = functools.lru_cache(maxsize=1024)(self._find_reader)

    @contextlib.contextmanager
    def _explaining(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each format's library has errors of its own
            # The client uses httpx or its successor, whichever is installed.
            if not (isinstance(error, SchemaRegistryError) or "httpx" in type(error).__module__):
                raise ValueError(
                    f"{what}: {str(error).partition(chr(10))[0] or repr(error)}"
                ) from None
            raise ConnectionError(
                f"the Schema Registry failed: {self._redact(str(error))}"
            ) from None

    def _look_up(self, find: Callable[[Any], Any], key: int | str) -> Any:
        try:
            return find(key)
        except SchemaRegistryError as error:
            if error.http_status_code != _NOT_FOUND:
                raise
            return None

    def _find_reader(self, id: int) -> Any:
        schema = self._look_up(self._client.get_schema, id)
        return schema and self._readers.get(schema.schema_type or "AVRO")

    def read(self, value: bytes, topic: str) -> bytes:
        """Return a framed message as JSON."""
        id = int.from_bytes(value[1:5])
        with self._explaining(f"cannot read it by schema {id}"):
            if (reader := self._reader_of(id)) is None:
                raise ValueError("the registry has no such Avro or JSON schema")
            return msgspec.json.encode(
                reader(value, SerializationContext(topic, MessageField.VALUE))
            )

    def writer(self, topic: str) -> Callable[[bytes], bytes] | None:
        """Return what frames JSON by the latest schema of a topic's values, if it has one."""
        with self._explaining(f"cannot use the schema of {topic!r}"):
            if (latest := self._look_up(self._client.get_latest_version, f"{topic}-value")) is None:
                return None
            kinds: dict[str, Any] = {"AVRO": AvroSerializer, "JSON": JSONSerializer}
            if (kind := latest.schema.schema_type or "AVRO") not in kinds:
                raise ValueError(f"it is {kind}, not Avro or JSON Schema")
            serialise = kinds[kind](
                schema_str=latest.schema,
                schema_registry_client=self._client,
                conf=_LATEST | _BY_TOPIC,
            )
        context = SerializationContext(topic, MessageField.VALUE)

        def write(value: bytes) -> bytes:
            with self._explaining(f"a message does not fit the schema of {topic!r}"):
                return serialise(msgspec.json.decode(value), context)

        return write
