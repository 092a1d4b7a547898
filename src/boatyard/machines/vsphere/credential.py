"""What opens a vCenter."""

import ssl
from typing import ClassVar

from pydantic import SecretStr

from boatyard.errors import BoatyardError, Refused
from boatyard.hosted.credential import Identity, OnPremises
from boatyard.machines.ssh.values import Address, Port, place_of
from boatyard.spec.certificates import Certificate


class VsphereCredential(OnPremises):
    """An account on a vCenter."""

    type_name: ClassVar[str] = "vsphere"
    endpoint_fields: ClassVar[tuple[str, ...]] = ("server", "port", "ca_certificate")

    server: Address
    """The vCenter's host name, as its certificate has it."""
    username: str
    """Such as boatyard@vsphere.local."""
    password: SecretStr
    """That account's password."""
    port: Port = 443
    """Where it serves HTTPS."""
    ca_certificate: Certificate | None = None
    """What to trust instead of the public authorities, as PEM. A vCenter offers its own at
    /certs/download.zip."""

    @property
    def place(self) -> str:
        return place_of(self.server, self.port)

    def tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cadata=self.ca_certificate)
        if self.ca_certificate:
            # A vCenter's own authority lacks extensions that strict checking asks for.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context

    def identify(self) -> Identity:
        try:
            from boatyard.machines.vsphere.session import Session
        except ModuleNotFoundError:
            raise Refused(
                "vSphere needs an extra. Run `pip install 'boatyard[vsphere]'`."
            ) from None
        account, principal = Session(self).try_out()
        return Identity(account=account, principal=principal)

    @classmethod
    def classify(cls, error: Exception) -> BoatyardError | None:
        from boatyard.machines.vsphere.faults import classify

        return classify(error)
