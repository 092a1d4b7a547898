"""What opens a Harvester cluster."""

from typing import ClassVar

from boatyard.hosted.credential import Identity, OnPremises
from boatyard.hosted.kubeconfig_credential import KubeconfigCredential


class HarvesterCredential(OnPremises, KubeconfigCredential):
    """A kubeconfig for Harvester's API, directly or through Rancher."""

    type_name: ClassVar[str] = "harvester"
    offline: ClassVar[bool] = False

    def identify(self) -> Identity:
        from boatyard.machines.harvester import api

        return Identity(account=self.server, principal=api.user_name(self))
