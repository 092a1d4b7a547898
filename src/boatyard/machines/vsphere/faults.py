"""pyVmomi's errors as Boatyard's."""

import http.client
import ssl
from typing import Any
from xml.parsers.expat import ExpatError

from pyVmomi import vim, vmodl

from boatyard.errors import BoatyardError, Passing, Refused, Unauthenticated
from boatyard.ports import RouteFailed

_NO_ROOM = (
    vim.fault.InsufficientResourcesFault,
    vim.fault.NoDiskSpace,
    vim.fault.NoCompatibleHost,
    vim.fault.GenericDrsFault,
    vim.fault.NotEnoughCpus,
    vmodl.fault.NotEnoughLicenses,
)
_PASSING = (
    vim.fault.TaskInProgress,
    vim.fault.ConcurrentAccess,
    vim.fault.InvalidState,
    vim.fault.MethodDisabled,
    vim.fault.NotAuthenticated,
    vim.fault.Timedout,
    vmodl.fault.HostCommunication,
    vmodl.fault.ManagedObjectNotFound,
    vmodl.fault.SystemError,
)


def classify(error: Exception) -> BoatyardError | None:
    if isinstance(error, vmodl.MethodFault):
        return _of_fault(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        return Refused(
            f"The vCenter's certificate is not trusted: {error.verify_message}. Give the "
            "credential the vCenter's authority as caCertificate, and the name in its "
            "certificate as server."
        )
    if isinstance(error, RouteFailed):
        kind = Refused if error.forbidden else Passing
        return kind(f"The vCenter is out of reach: {error}. See `boatyard site list`.")
    if isinstance(error, OSError | http.client.HTTPException | ExpatError):
        return Passing(f"The vCenter does not answer: {error or type(error).__name__}.")
    return None


def _of_fault(fault: Any) -> BoatyardError:
    parts = [fault.msg or fault._wsdlName, *(each.message for each in fault.faultMessage)]
    said = " ".join(f"{part.rstrip('.')}." for part in dict.fromkeys(parts) if part)
    if isinstance(fault, vim.fault.InvalidLogin):
        return Unauthenticated(f"The vCenter rejects the credential: {said} Update it.")
    # Before NoPermission, of which NotAuthenticated is a kind.
    if isinstance(fault, _PASSING):
        return Passing(f"The vCenter says: {said}")
    if isinstance(fault, vim.fault.NoPermission):
        where = f" on {fault.object._wsdlName} {fault.object._moId}" if fault.object else ""
        return Refused(f"The vCenter says: {said} Grant the account {fault.privilegeId}{where}.")
    if isinstance(fault, _NO_ROOM):
        return Refused(f"The vCenter has no room: {said} Make some, and apply again.")
    return BoatyardError(f"The vCenter says: {said}")
