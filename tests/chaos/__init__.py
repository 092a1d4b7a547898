import os

# PostgreSQL is started again by fork and exec, while gRPC's threads carry calls to Temporal.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
