"""Command-line options, made from the settings."""

import argparse
from collections.abc import Iterator
from typing import Any, Literal, NoReturn, get_args, get_origin

from pydantic.fields import FieldInfo

from somrbf.core.errors import InputError, suggestion
from somrbf.settings import Settings


class Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options |= {"allow_abbrev": False, "argument_default": argparse.SUPPRESS}
        super().__init__(*arguments, **options)

    def error(self, message: str) -> NoReturn:
        hint = " Join a value that starts with - to its option with =." * message.endswith("one argument")
        raise InputError(f"{message[0].upper()}{message[1:]}.{hint} See `{self.prog} --help`.")


class _Once(argparse.Action):
    """argparse would silently keep the last of two values."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        if (first := getattr(namespace, self.dest, value)) != value:
            parser.error(f'{option} takes one value, but was given "{first}" and "{value}"')
        setattr(namespace, self.dest, value)


def spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _types_in(annotation: Any) -> Iterator[Any]:
    yield annotation
    for inner in get_args(annotation) if get_origin(annotation) is not Literal else ():
        yield from _types_in(inner)


def _choices(field: FieldInfo) -> list[str]:
    types = list(_types_in(field.annotation))
    words = [choice for each in types if get_origin(each) is Literal for choice in get_args(each)]
    return [] if {int, float} & set(types) else words


def help_for(field: FieldInfo) -> str:
    choices = f" One of: {', '.join(_choices(field))}." if _choices(field) else ""
    plain = field.is_required() or field.default in (None, []) or field.default is False
    return f"{field.description}{choices}{'' if plain else f' Default: {field.default}.'}"


def _placeholder(field: FieldInfo) -> str:
    types = list(_types_in(field.annotation))
    if int in types:
        return "N"
    if float in types:
        return "X"
    return "NAME" if _choices(field) else "TEXT"


def parser_for(kind: type[Settings], program: str) -> Parser:
    """Options that collect text. The settings convert and check it."""
    parser = Parser(program, " ".join([program, *map(str.upper, kind.positional), "[options]"]), kind.__doc__)
    for title, names in kind.sections().items():
        group = parser.add_argument_group(title)
        for name in names:
            field = kind.model_fields[name]
            types, text = list(_types_in(field.annotation)), help_for(field).replace("%", "%%")
            if name in kind.positional:
                group.add_argument(name, metavar=name.upper(), help=text)
            elif bool in types:
                group.add_argument(spelled(name), action=argparse.BooleanOptionalAction, help=text)
            else:
                action: Any = "append" if any(get_origin(each) is list for each in types) else _Once
                group.add_argument(spelled(name), action=action, metavar=_placeholder(field), help=text)
    return parser


def parse(kind: type[Settings], program: str, arguments: list[str]) -> Any:
    parser = parser_for(kind, program)
    values, unknown = parser.parse_known_args(arguments)
    if flag := next((word.partition("=")[0] for word in unknown if word.startswith("--")), None):
        raise InputError(
            f"{program} has no option {flag}. {suggestion(flag, list(map(spelled, kind.model_fields)))}"
        )
    if unknown:
        raise InputError(
            f'{program} did not expect "{unknown[0]}". Join a list with commas, give several files as a '
            "folder or a pattern, and put quotes around a pattern or a name with spaces."
        )
    return kind.validated(vars(values), spelled)
