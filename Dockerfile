# `make image` and `make dist` put a binary for each architecture beside this file. CA roots and time zones are inside it.
FROM scratch
ARG TARGETARCH
COPY sundown-${TARGETARCH} /sundown
USER 65532:65532
ENTRYPOINT ["/sundown"]
