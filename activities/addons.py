"""The steps of one add-on: deliver it, wait until it is ready, and take it back if it never is."""

import contextlib
from collections.abc import AsyncIterator
from datetime import UTC, datetime

from temporalio import activity

from boatyard.activities import fleet_watch
from boatyard.activities.launching import start_sweep
from boatyard.activities.work import Overdue, Work, working
from boatyard.addons.installer import Installer
from boatyard.concurrency import together
from boatyard.decide.addons import dependencies, drift
from boatyard.decide.addons.addon import Addon
from boatyard.decide.addons.moves import Mover, Wish
from boatyard.errors import BadInput, BoatyardError, Passing
from boatyard.model.addons import AddonState, AddonStep, Move
from boatyard.model.records import Life
from boatyard.model.tasks import AddonTask, EarlyRound, EarlyTask, Waiting
from boatyard.runtime.addons.survey import Survey, fitter_for, installer_for
from boatyard.spec.values import duration_text

AT_ONCE = 4


@activity.defn(name="deliver-addon")
async def deliver_addon(task: AddonTask) -> None:
    step = task.step
    async with working(task) as work, _opened(work, step) as (installer, addon):
        await work.guard()
        if step.move is Move.REMOVE:
            standing = (await work.store.addons.of(work.record.uid)).get(step.name)
            await installer.remove(
                step.namespace, step.release, keep=bool(standing and standing.keeps)
            )
            if any(
                each.addon == step.name for each in (await installer.releases.newest()).values()
            ):
                await _note(work, step.name, stuck=None)
            else:
                await work.store.addons.forget(work.record.uid, [step.name])
        elif addon:
            await _install(work, installer, addon)
            if step.move is Move.CORRECT:
                await (await installer.inspection(addon)).drift(correct=True)


@activity.defn(name="await-addon")
async def await_addon(task: AddonTask) -> Waiting | None:
    async with working(task) as work, _opened(work, task.step) as (installer, addon):
        if addon is None:
            return None
        inspection = await installer.inspection(addon)

        async def look() -> str | None:
            unready = await inspection.unready()
            return f"{drift.title(unready[0][0])}, which {unready[0][1]}" if unready else None

        try:
            if waiting := await work.within(addon.timeout, work.poll(look), addon.name, ""):
                return waiting
        except Overdue:
            if unready := await inspection.unready():
                late = f"It was not ready within {duration_text(addon.timeout)}."
                raise Overdue(f"{late} {await inspection.explained(unready)}") from None
        await _accept(work, installer, addon)
        return None


@activity.defn(name="roll-back-addon")
async def roll_back_addon(task: AddonTask) -> str | None:
    """Say what was done. The failure is recorded first, so that no sweep starts it again."""
    step = task.step
    async with working(task) as work:
        if task.failure:
            mark = {"stuck": task.failure} if step.removes else {"failed": step.digest}
            await _note(work, step.name, state=AddonState.FAILED, message=task.failure, **mark)
        if step.move is Move.REMOVE:
            return None
        async with _opened(work, step, may_be_invalid=True) as (installer, addon):
            # Not what it took over, nor the network of a cluster that is being built.
            is_new = addon is not None and not addon.options.helm.take_ownership
            may_uninstall = is_new and work.record.life is Life.CREATED
            await work.guard()
            return await installer.roll_back(
                step.namespace, step.release, may_uninstall=may_uninstall
            )


@activity.defn(name="deliver-addons-early")
async def deliver_addons_early(task: EarlyTask) -> EarlyRound:
    """One round beside the nodes that are joining. It waits for nothing but Helm."""
    async with working(task) as work, contextlib.AsyncExitStack() as stack:
        if (fitter := await fitter_for(work.cluster)) is None:
            return EarlyRound(is_over=True)
        try:
            installer = await stack.enter_async_context(installer_for(work.cluster))
            survey = await Survey.of(fitter, installer)
        except BoatyardError:
            return EarlyRound()
        library, name = fitter.library, work.record.name
        awaits_fleet = library.is_for_fleet(work.record.document) and name not in library.in_fleet
        if awaits_fleet:
            await start_sweep(activity.client(), activity.info().task_queue, fleet_watch.ERRAND)
        steps = Mover(survey.situation, Wish(failed=task.failed)).steps(survey.version)
        chosen, told, failed = survey.situation.chosen(survey.version), [], []
        pending = [chosen[step.name] for step in steps if step.move is not Move.REMOVE]
        finishing = {step.name for step in steps if step.move is Move.FINISH}

        async def advance(addon: Addon) -> None:
            try:
                if addon.name not in finishing:
                    await _install(work, installer, addon)
                    told.append(f"Applied add-on {addon.name}")
                elif not await (await installer.inspection(addon)).unready():
                    await _accept(work, installer, addon)
                    told.append(f"Add-on {addon.name} is ready")
            except Passing:
                pass
            except BoatyardError as error:
                failed.append(addon.name)
                cause = addon.blotted(str(error))
                told.append(f"Add-on {addon.name} is tried again once the nodes are in. {cause}")

        parcels = [each.parcel for each in pending]
        free = [each for each in pending if not any(dependencies.needs(each.parcel, parcels))]
        await work.guard()
        await together(map(advance, free), AT_ONCE)
        return EarlyRound(is_over=not (pending or awaits_fleet), told=told, failed=failed)


@contextlib.asynccontextmanager
async def _opened(
    work: Work, step: AddonStep, *, may_be_invalid: bool = False
) -> AsyncIterator[tuple[Installer, Addon | None]]:
    """With no add-on if it has ceased to be wanted there since the step was planned."""
    async with installer_for(work.cluster) as installer:
        fitter, addon = await fitter_for(work.cluster, skips_unread=True), None
        if fitter and step.move is not Move.REMOVE:
            situation = (await Survey.of(fitter, installer)).situation
            addon = situation.chosen(*step.kubernetes).get(step.name)
        if addon and addon.is_unread:
            raise Passing(f"{addon.parcel.origin}: {addon.problem}")
        if addon and addon.problem and not may_be_invalid:
            raise BadInput(f"{addon.parcel.origin}: {addon.problem}")
        is_there = addon and addon.place == (step.namespace, step.release)
        try:
            yield installer, addon if is_there else None
        except BoatyardError as error:
            error.args = (addon.blotted(str(error)),) if addon else error.args
            raise


async def _install(work: Work, installer: Installer, addon: Addon) -> None:
    # Before the release exists, since only a cluster with a standing is ever pruned.
    place = {"namespace": addon.namespace, "release": addon.release, "origin": addon.parcel.origin}
    await _note(work, addon.name, state=AddonState.PENDING, message=None, failed=None, **place)
    await installer.install(addon)


async def _accept(work: Work, installer: Installer, addon: Addon) -> None:
    release = await installer.accept(addon)
    ready = {"state": AddonState.READY, "message": None, "revision": release.revision}
    source = (
        {"source": addon.source} if release.digest == addon.digest or addon.from_blueprint else {}
    )
    await _note(work, addon.name, delivered=release.digest, failed=None, **ready, **source)


async def _note(work: Work, name: str, **changes: object) -> None:
    changes["checked_at"] = datetime.now(UTC)
    await work.store.addons.amend(work.record.uid, name, changes)
