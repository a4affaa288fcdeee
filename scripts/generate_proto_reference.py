"""Write docs/grpc-reference.md from proto/."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from google.protobuf import descriptor_pb2 as pb

from scripts.generated import ROOT, write_or_check

PROTOS = ROOT / "proto"
REFERENCE = ROOT / "docs/grpc-reference.md"
PREFIX = ".apm_contracts."
HEADER = """# gRPC reference

Generated from `proto/` by `just generate`. [grpc.md](grpc.md) explains how to call these. Every name here starts with
`apm_contracts.`, and an RPC whose access is "write" needs a token made with `--write`.
"""
Place = tuple[int, ...]  # how a descriptor names one of its parts: field numbers and indexes, from the file down


def compiled() -> list[pb.FileDescriptorProto]:
    sources = sorted(path.relative_to(PROTOS).as_posix() for path in PROTOS.rglob("*.proto"))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "descriptors")
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTOS}", "--include_source_info"]
        subprocess.run([*protoc, f"--descriptor_set_out={out}", *sources], check=True)
        return sorted(pb.FileDescriptorSet.FromString(out.read_bytes()).file, key=lambda file: file.name)


def link(type_name: str) -> str:
    if not type_name.startswith(PREFIX):
        return f"`{type_name.lstrip('.')}`"
    name = type_name.removeprefix(PREFIX)
    return f"[{name.rpartition('.')[2]}](#{name.replace('.', '').lower()})"


def table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def type_of(field: pb.FieldDescriptorProto, message: pb.DescriptorProto) -> str:
    for entry in message.nested_type:
        if entry.options.map_entry and field.type_name.endswith(f".{entry.name}"):
            return "map of " + " to ".join(type_of(part, entry) for part in entry.field)
    name = link(field.type_name) if field.type_name else field.Type.Name(field.type).removeprefix("TYPE_").lower()
    if field.label == field.LABEL_REPEATED or field.proto3_optional:
        return f"{'optional' if field.proto3_optional else 'repeated'} {name}"
    return f"{name}, one of `{message.oneof_decl[field.oneof_index].name}`" if field.HasField("oneof_index") else name


class Page:
    def __init__(self, file: pb.FileDescriptorProto) -> None:
        self._file = file
        self._comments = {tuple(at.path): at.leading_comments for at in file.source_code_info.location}

    def blocks(self) -> Iterator[str]:
        file = self._file
        package = f".{file.package}".removeprefix(PREFIX)
        yield f"## {file.name.removeprefix('apm_contracts/')}"
        yield self._comment(file.SYNTAX_FIELD_NUMBER)
        for index, service in enumerate(file.service):
            yield from self._service(package, service, (file.SERVICE_FIELD_NUMBER, index))
        for index, message in enumerate(file.message_type):
            yield from self._message(package, message, (file.MESSAGE_TYPE_FIELD_NUMBER, index))
        for index, enum in enumerate(file.enum_type):
            yield from self._enum(package, enum, (file.ENUM_TYPE_FIELD_NUMBER, index))

    def _comment(self, *place: int) -> str:
        return " ".join(self._comments.get(place, "").split()).replace("<", "&lt;")

    def _service(self, scope: str, service: pb.ServiceDescriptorProto, place: Place) -> Iterator[str]:
        yield from (f"### {scope}.{service.name}", self._comment(*place))
        rows = [
            [
                f"`{method.name}`",
                "stream of " * method.client_streaming + link(method.input_type),
                "stream of " * method.server_streaming + link(method.output_type),
                "read" if method.options.idempotency_level == pb.MethodOptions.NO_SIDE_EFFECTS else "write",
                self._comment(*place, service.METHOD_FIELD_NUMBER, index),
            ]
            for index, method in enumerate(service.method)
        ]
        yield table(["RPC", "Request", "Response", "Access", "Description"], rows)

    def _message(self, scope: str, message: pb.DescriptorProto, place: Place) -> Iterator[str]:
        name = f"{scope}.{message.name}"
        yield from (f"### {name}", self._comment(*place))
        rows = [
            [f"`{field.name}`", type_of(field, message), self._comment(*place, message.FIELD_FIELD_NUMBER, index)]
            for index, field in enumerate(message.field)
        ]
        yield table(["Field", "Type", "Description"], rows) if rows else ""
        for index, inner in enumerate(message.nested_type):
            if not inner.options.map_entry:
                yield from self._message(name, inner, (*place, message.NESTED_TYPE_FIELD_NUMBER, index))
        for index, enum in enumerate(message.enum_type):
            yield from self._enum(name, enum, (*place, message.ENUM_TYPE_FIELD_NUMBER, index))

    def _enum(self, scope: str, enum: pb.EnumDescriptorProto, place: Place) -> Iterator[str]:
        yield from (f"### {scope}.{enum.name}", self._comment(*place))
        rows = [
            [f"`{value.name}`", self._comment(*place, enum.VALUE_FIELD_NUMBER, index)]
            for index, value in enumerate(enum.value)
        ]
        yield table(["Value", "Description"], rows)


def reference() -> str:
    files = compiled()
    services = "\n".join(f"- {link(f'.{file.package}.{service.name}')}" for file in files for service in file.service)
    blocks = [HEADER.strip(), services, *(block for file in files for block in Page(file).blocks() if block)]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    write_or_check(__doc__, lambda: {REFERENCE: reference()})
