"""What opens an account."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from pydantic import ConfigDict, PrivateAttr, SecretStr

from boatyard.errors import BoatyardError
from boatyard.ports import Route
from boatyard.spec.values import Name, Section


@dataclass(frozen=True, kw_only=True)
class Identity:
    account: str
    """Credentials with the same account share one rate limit."""
    principal: str
    children: tuple[str, ...] = ()
    """Other accounts that it can reach."""


class Credential(Section):
    """One type of credential, which providers may share. Its secrets are `SecretStr` fields.

    Endpoints belong here and never in a spec, which could otherwise send the secrets anywhere.
    """

    model_config = ConfigDict(hide_input_in_errors=True)

    type_name: ClassVar[str]
    endpoint_fields: ClassVar[tuple[str, ...]] = ()
    """Those that say where the secrets go, or whom to trust there. To change one takes them too."""
    offline: ClassVar[bool] = False
    """It opens no account that could be asked, so `identify` only reads it."""

    @abstractmethod
    def identify(self) -> Identity:
        """Ask the cloud who this is. Runs in a thread, and may block."""

    @classmethod
    def classify(cls, error: Exception) -> BoatyardError | None:
        """An error of the SDK as Throttled, Busy, Passing or permanent. None for any other."""
        return None

    def routed(self, to_site: Callable[[str], Route], usual: Route | None = None) -> Self:
        """As it is to be used, given its owner's sites and the way to the cluster in hand."""
        return self

    @property
    def exposure(self) -> str | None:
        """How whoever may use it can read its secrets, if so. Sharing it then takes consent."""
        return None

    def secrets(self) -> Iterator[str]:
        """What is blotted out of any error, should a cloud quote it."""
        return (value.get_secret_value() for _, value in self if isinstance(value, SecretStr))


class OnPremises(Credential):
    """Of an API that may stand in a private network. Every connection to it must take `route`."""

    site: Name | None = None
    """The site whose agent leads to it. By default, that of each cluster that uses it, if any."""

    _route: Route | None = PrivateAttr(None)

    @property
    def route(self) -> Route | None:
        return self._route

    def routed(self, to_site: Callable[[str], Route], usual: Route | None = None) -> Self:
        led = self.model_copy()
        led._route = to_site(self.site) if self.site else usual
        return led
