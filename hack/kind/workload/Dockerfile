FROM scratch
COPY workload /workload
USER 65532:65532
ENTRYPOINT ["/workload"]
