# Replaces each worker once it is 30 days old, on weekday mornings.
apiVersion: sundown.dev/v1alpha1
kind: TerminationPolicy
metadata:
  name: default
spec:
  provider: AWS # or any other that terminates machines
  maxConcurrent: 10%
  triggers:
    - name: expired
      olderThan: 30d
      windows:
        - {days: [Mon, Tue, Wed, Thu], start: "9:00", end: "12:00", timeZone: Europe/Berlin}
