"""What opens an Azure subscription."""

import re
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr, model_validator

from boatyard.plugin import ITS_IDENTITY, BoatyardError, Certificate, Credential, Identity, Invalid

GUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
PORTALS = {
    "https://management.azure.com": "https://portal.azure.com",
    "https://management.usgovcloudapi.net": "https://portal.azure.us",
    "https://management.chinacloudapi.cn": "https://portal.azure.cn",
}


def _guid(text: str) -> str:
    # Not quoted, since a secret is easily pasted into the wrong field.
    if not re.fullmatch(GUID, text.strip().lower()):
        raise Invalid("this is not an id", "write one like 6f1c2a9e-0b7d-4c53-9a41-d2e8f0b3c675")
    return text.strip().lower()


def _tenant(text: str) -> str:
    if not re.fullmatch(rf"{GUID}|[a-z0-9-]+(\.[a-z0-9-]+)+", text.strip().lower()):
        raise Invalid("this is not a tenant", "give its id, or a domain like example.com")
    return text.strip().lower()


def _endpoint(text: str) -> str:
    found = re.fullmatch(
        r"(https://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?)/?", text.strip().lower()
    )
    if not found or int((found[3] or ":0")[1:]) > 65535:
        raise Invalid("this is not an HTTPS address with no path", "write one like https://HOST")
    return found[1]


Guid = Annotated[str, AfterValidator(_guid)]
Endpoint = Annotated[str, AfterValidator(_endpoint)]


class AzureCredential(Credential):
    """An Azure subscription, opened by a service principal or by the worker's own identity."""

    type_name: ClassVar[str] = "azure"
    endpoint_fields = ("base_url", "auth_base_url", "ca_certificate")

    subscription_id: Guid
    """The subscription that holds the clusters. Its credentials share one rate limit."""
    tenant_id: Annotated[str, AfterValidator(_tenant)] | None = None
    """The Entra tenant of the service principal."""
    client_id: Guid | None = None
    """The application's id. With useWorkerIdentity, it picks one of the worker's identities."""
    client_secret: SecretStr | None = None
    """The secret's value, not its id."""
    use_worker_identity: Annotated[bool, ITS_IDENTITY] = False
    """Use the worker's environment, workload identity, managed identity or `az login`."""
    base_url: Endpoint = "https://management.azure.com"
    """Resource Manager's address, for a sovereign cloud."""
    auth_base_url: Endpoint | None = None
    """Entra's address, for a sovereign cloud."""
    ca_certificate: Certificate | None = None
    """PEM certificates to trust for both addresses, in place of the public ones."""

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if self.use_worker_identity:
            if self.client_secret:
                raise Invalid("useWorkerIdentity takes no clientSecret", "leave one of them out")
            return self
        parts = {
            "tenantId": self.tenant_id,
            "clientId": self.client_id,
            "clientSecret": self.client_secret,
        }
        if missing := [name for name, value in parts.items() if not value]:
            raise Invalid(
                f"a service principal needs {' and '.join(missing)}",
                "give tenantId, clientId and clientSecret, or set useWorkerIdentity",
            )
        return self

    @property
    def subscription(self) -> str:
        """Its resource id, with which every other begins."""
        return f"/subscriptions/{self.subscription_id}"

    @property
    def portal(self) -> str:
        return PORTALS.get(self.base_url, "https://portal.azure.com")

    def identify(self) -> Identity:
        from boatyard.providers.aks import sdk

        path = f"{self.subscription}?api-version=2022-12-01"
        found = sdk.call(self, lambda client: client.get(path))
        if found is None:
            raise BoatyardError(
                f"{urlsplit(self.base_url).netloc} knows no subscription {self.subscription_id}. "
                "Check subscriptionId and baseUrl."
            )
        if (state := found.get("state")) in ("Disabled", "Deleted"):
            raise BoatyardError(
                f"Subscription {self.subscription_id} is {state.lower()}. Reactivate it in Azure."
            )
        principal = f"application {self.client_id}" if self.client_id else "the worker's identity"
        return Identity(account=self.subscription_id, principal=principal)

    @classmethod
    def classify(cls, error: Exception) -> BoatyardError | None:
        from boatyard.providers.aks import failures

        return failures.classify(error)
