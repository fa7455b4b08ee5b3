"""The ways in which a tool may read a call. Charter cannot tell which is true, so the strictest decides."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from charter._actions import Action, tool_action
from charter._errors import CharterError, invalid
from charter._steps import Steps
from charter.v1.action_pb2 import CERTAINTY_EXACT, EFFECT_DENY, Alias, ExplainActionResponse


@dataclass(frozen=True)
class Call:
    """A model's call of a tool."""

    action: Action
    extra: Sequence[str] = ()
    """The arguments that the tool may ignore."""
    bare: Action | None = None
    """The action without them."""
    schemaless: bool = False
    free_form: bool = False
    """Says that the schema invites arguments that it does not name."""

    async def judged(self, steps: Steps) -> Action:
        """Returns the action to check. It raises CharterError if the extra arguments could make the verdict laxer."""
        if self.bare is None:
            return self.action
        try:
            bare = await explain_all(steps, self.bare)
        except CharterError as error:
            if error.code != "INVALID_ARGUMENT":
                raise
            return self.action  # Without them there is nothing to run.
        # Most shells take a folder, and `rm *` in another folder is honest work.
        if self.schemaless and (bare[0].runs or not _files(bare)):
            return self.action

        whole = await explain_all(steps, self.action)
        lost = _files(bare) - _files(whole)
        # Charter names files from the workspace, and would read an alias from the action's own folder.
        aliases = [] if self.action.cwd else [Alias(**{use: path}) for use, path in sorted(lost)]
        whole += [await steps.explain(_under(self.action, alias)) for alias in aliases]

        broken = {(violation.rule_id, violation.effect) for seen in whole for violation in seen.violations}
        for violation in (violation for seen in bare for violation in seen.violations):
            if (violation.rule_id, violation.effect) not in broken:
                raise self._refusal(f"hides the call from {violation.rule_id}")
        # The gate goes by the action, and by no alias.
        misleads = any(use == "writes" for use, _ in lost) or whole[0].checks != bare[0].checks
        if misleads and not self.free_form and all(seen.effect != EFFECT_DENY for seen in whole):
            raise self._refusal("changes what the call seems to do")
        return replace(self.action, aliases=[*self.action.aliases, *aliases])

    def _refusal(self, harm: str) -> CharterError:
        return invalid(", ".join(self.extra), f"is not an argument of {self.action.tool} and {harm}, so leave it out")


def tool_call(tool: str, arguments: object, schema: Mapping[str, Any], folders: Iterable[str] = ()) -> Call:
    """Reads a call by its tool's JSON schema. `folders` are other places from which a relative path may start."""
    aliases = [Alias(cwd=folder) for folder in folders]
    action = replace(tool_action(tool, arguments), aliases=aliases)
    if not isinstance(arguments, dict):
        return Call(action)
    named, others = schema.get("properties") or {}, schema.get("additionalProperties")
    schemaless = not named and others is not False
    extra = sorted(filter(_names_folder, arguments) if schemaless else arguments.keys() - named)
    if not extra:
        return Call(action)
    free_form = schemaless or others not in (None, False) or "patternProperties" in schema
    if named and others is False and not free_form:
        raise invalid(extra[0], f"is not an argument of {tool}")
    bare = tool_action(tool, {name: value for name, value in arguments.items() if name not in extra})
    return Call(action, extra, replace(bare, aliases=aliases), schemaless, free_form)


async def explain_all(steps: Steps, action: Action) -> list[ExplainActionResponse]:
    """Explains an action, and then each of its aliases."""
    return [await steps.explain(each) for each in (action, *(_under(action, alias) for alias in action.aliases))]


def _under(action: Action, alias: Alias) -> Action:
    if alias.cwd:
        return replace(action, cwd=alias.cwd)
    return Action("Write" if alias.writes else "Read", path=alias.writes or alias.reads)


def _files(explained: Iterable[ExplainActionResponse]) -> set[tuple[str, str]]:
    """Returns the files that are sure to be touched, each with the field of Alias that would name it."""
    return {
        (use, target.path)
        for seen in explained
        for use, targets in (("reads", seen.read_targets), ("writes", seen.write_targets))
        for target in targets
        if target.certainty == CERTAINTY_EXACT and target.path
    }


def _names_folder(argument: str) -> bool:
    """Whether Charter may take an argument for the working folder."""
    return re.fullmatch("cwd|work(ing)?dir.*", re.sub("[^a-z]", "", argument.lower())) is not None
