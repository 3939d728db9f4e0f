# Built by `make image`, which puts the binary beside this file. CA roots and time zones are inside it.
FROM scratch
COPY sundown /sundown
USER 65532:65532
ENTRYPOINT ["/sundown"]
