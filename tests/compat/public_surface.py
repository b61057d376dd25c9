"""Everything that a release promises by name, as flat lines, so that two releases compare as sets."""

import argparse
import inspect
import typing

import pydantic
from internals import TOOLS, Settings, add_arguments, results_of_hsi_alone

import hsi

COMMANDS = ("setup", "status", "report", "improve", "calibrate")


def surface():
    results = {name: typing.get_type_hints(getattr(hsi, name))["return"] for name in COMMANDS}
    results |= results_of_hsi_alone()
    return {
        "python": sorted(_python()),
        "commands": sorted(_commands()),
        "tools": sorted(_tools()),
        "settings": sorted(_keys(Settings, "settings")),
        "json": sorted(key for name, model in results.items() for key in _keys(model, name)),
    }


def _python():
    yield from _parameters("SelfImprovement.forward", hsi.SelfImprovement.forward)
    for name in hsi.__all__:
        yield name
        found = getattr(hsi, name)
        if _is_model(found):
            yield from (f"{name}.{field}" for field in found.model_fields)
        elif name != "HsiError":
            yield from _parameters(name, found.__init__ if inspect.isclass(found) else found)


def _parameters(name, function):
    """A line for each way to pass a parameter, and one if it may be left out."""
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        yield f"{name}({parameter.name}=)"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name}({parameter.name} at {position})"
        if parameter.default is not parameter.empty:
            yield f"{name}({parameter.name} optional)"


def _commands():
    for program in ("hsi", "hermes self-improvement"):
        parser = argparse.ArgumentParser()
        add_arguments(parser, standalone=program == "hsi")
        (commands,) = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
        for name, command in commands.choices.items():
            for action in command._actions:
                for flag in action.option_strings or [action.metavar or action.dest]:
                    yield f"{program} {name} {flag}"
                    yield from (f"{program} {name} {flag} {choice}" for choice in action.choices or ())


def _tools():
    for schema, _ in TOOLS:
        yield schema["name"]
        yield from (f"{schema['name']}({key}: {v['type']})" for key, v in schema["parameters"]["properties"].items())


def _keys(annotation, path, around=()):
    if not _is_model(annotation):
        for part in typing.get_args(annotation):
            yield from _keys(part, path, around)
    elif annotation not in around:
        annotation.model_rebuild()
        for name, field in annotation.model_fields.items():
            yield f"{path}.{name}"
            yield from _keys(field.annotation, f"{path}.{name}", (*around, annotation))
        yield from (f"{path}.{name}" for name in annotation.model_computed_fields)


def _is_model(found):
    return inspect.isclass(found) and not typing.get_args(found) and issubclass(found, pydantic.BaseModel)
