"""As Temporal Cloud's front: it ends TLS, asks who calls, and bars the operator service."""

from concurrent.futures import ThreadPoolExecutor

import grpc

from boatyard.processes.listening import LOOPBACK
from tests.ssh.certificates import issue

BARRED = ("/temporal.api.operatorservice.", "/grpc.health.")
CHANNEL = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 500),
]


def pair(folder, name):
    """The paths of a self-signed certificate and of its key."""
    folder.mkdir()
    certificate, _ = issue(folder, name)
    (folder / "crt").write_text(certificate)
    (folder / "key").write_text((folder / f"{name}.pem").read_text().removeprefix(certificate))
    return folder / "crt", folder / "key"


class Gateway(grpc.GenericRpcHandler):
    barred = BARRED

    def __init__(self, folder, temporal, *, client=None, api_key=None):
        self.api_key, (self.ca, key) = api_key, pair(folder / "gateway", LOOPBACK)
        self._channel = grpc.insecure_channel(temporal, CHANNEL)
        self._server = grpc.server(ThreadPoolExecutor(100), [self])
        credentials = grpc.ssl_server_credentials(
            [(key.read_bytes(), self.ca.read_bytes())],
            client and client.read_bytes(),
            require_client_auth=bool(client),
        )
        self.address = f"{LOOPBACK}:{self._server.add_secure_port(f'{LOOPBACK}:0', credentials)}"
        self.settings = {
            "TEMPORAL_ADDRESS": self.address,
            "TEMPORAL_TLS_SERVER_CA_CERT_PATH": str(self.ca),
        }

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(None).wait()
        self._channel.close()

    def service(self, details):
        def forward(request, context):
            headers = dict(context.invocation_metadata())
            if self.api_key and headers.get("authorization") != f"Bearer {self.api_key}":
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "Jwt verification fails")
            if details.method.startswith(self.barred):
                context.abort(grpc.StatusCode.PERMISSION_DENIED, "Request unauthorized.")
            return self.forward(details.method, request, context)

        return grpc.unary_unary_rpc_method_handler(forward)

    def forward(self, method, request, context):
        headers = context.invocation_metadata()
        told = [tuple(each) for each in headers if each[0].startswith(("client-", "temporal"))]
        call = self._channel.unary_unary(method).future(
            request, min(context.time_remaining(), 120), told
        )
        context.add_callback(call.cancel)
        try:
            return call.result()
        except grpc.FutureCancelledError:
            return b""
        except grpc.RpcError as error:
            context.set_trailing_metadata(error.trailing_metadata())
            return context.abort(error.code(), error.details())
