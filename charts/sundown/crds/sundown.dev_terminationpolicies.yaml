---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: terminationpolicies.sundown.dev
spec:
  group: sundown.dev
  names:
    kind: TerminationPolicy
    listKind: TerminationPolicyList
    plural: terminationpolicies
    singular: terminationpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.provider
      name: Provider
      type: string
    - jsonPath: .spec.onDelete
      name: On-Delete
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.underutilized
      name: Underutilized
      type: integer
    - jsonPath: .status.terminable
      name: Terminable
      type: integer
    - jsonPath: .status.draining
      name: Draining
      type: integer
    - jsonPath: .status.drained
      name: Drained
      type: integer
    - jsonPath: .status.blocked
      name: Blocked
      type: integer
    - jsonPath: .spec.priority
      name: Priority
      priority: 1
      type: integer
    - jsonPath: .spec.maxConcurrent
      name: Max-Concurrent
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: TerminationPolicy says which nodes Sundown manages, and how they
          leave.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: TerminationPolicySpec holds a policy's settings. Every field
              is optional.
            properties:
              afterDelete:
                default: Replace
                description: |-
                  AfterDelete says what a delete or a trigger does to the machine's group: Replace the machine, or Shrink the group. A
                  scale-down always shrinks.
                enum:
                - Replace
                - Shrink
                type: string
              drain:
                default: {}
                description: Drain says how a node is emptied.
                properties:
                  barePods:
                    default: Evict
                    description: |-
                      BarePods says what a requested removal does with pods that no controller will replace:
                      Evict them, or Block until they finish or someone deletes them.
                    enum:
                    - Evict
                    - Block
                    type: string
                  daemonPods:
                    default: Stay
                    description: |-
                      DaemonPods says what happens to DaemonSet pods. They Stay until the machine ends, or they Stop last, with their grace period.
                      A pod's cluster-autoscaler.kubernetes.io/enable-ds-eviction overrides this.
                    enum:
                    - Stay
                    - Stop
                    type: string
                  deadline:
                    description: |-
                      Deadline is how long a drain for a delete or for maintenance may take. To meet it, Sundown overrides PodDisruptionBudgets and
                      shortens grace periods. If it is unset, they are always honoured.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, in whole days
                        (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                      rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                  loadBalancerDelay:
                    default: 0s
                    description: LoadBalancerDelay is the least time between taking
                      the node out of the load balancers and terminating its machine.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, in whole days
                        (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                      rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                  reserveRoom:
                    default: false
                    description: |-
                      ReserveRoom creates a placeholder pod for each pod that has to move, and evicts only once the scheduler has bound them all.
                      So an autoscaler adds any missing node first.
                    type: boolean
                  stuckAfter:
                    default: 1m
                    description: StuckAfter is how long to wait for a pod that is
                      still Terminating after the end of its grace period.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, in whole days
                        (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                      rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                  surge:
                    default: false
                    description: Surge moves a one-replica Deployment with a rollout
                      instead of an eviction, so that it always has a Ready pod.
                    type: boolean
                  volumeTimeout:
                    default: 5m
                    description: VolumeTimeout is how long to wait for volumes to
                      detach once the pods have gone.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, in whole days
                        (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                      rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                type: object
              maxConcurrent:
                anyOf:
                - type: integer
                - type: string
                default: 10%
                description: |-
                  MaxConcurrent is the number of slots: how many of the policy's nodes may be draining or drained at once. It is a number, or a
                  percentage of the policy's nodes, rounded up. 0 pauses the policy.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a whole number from 0, without quotes, such as
                    3, or a percentage up to 100%, such as 10%
                  rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
              maxUnhealthy:
                anyOf:
                - type: integer
                - type: string
                default: 20%
                description: |-
                  MaxUnhealthy is how many of the policy's nodes may be not Ready, or match a trigger's condition: a number, or a
                  percentage, rounded up. With more, and for five minutes afterwards, no trigger and no scale-down starts.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a whole number from 0, without quotes, such as
                    3, or a percentage up to 100%, such as 20%
                  rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
              nodeSelector:
                description: |-
                  NodeSelector is a label selector for the nodes that the policy manages. If it is empty, it selects all nodes. It selects
                  control-plane and etcd nodes only if it asks for their role label.
                properties:
                  matchExpressions:
                    description: MatchExpressions must all hold.
                    items:
                      description: Requirement is one condition on a label.
                      properties:
                        key:
                          maxLength: 317
                          type: string
                          x-kubernetes-validations:
                          - message: must be a label key, such as pool or example.com/pool
                            rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                        operator:
                          description: A label selector operator is the set of operators
                            that can be used in a selector requirement.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be a label value: letters and digits,
                                with - _ or . between them, such as batch-1'
                              rule: '!self.matches(r''[^-\w.]'')'
                          maxItems: 256
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: 'In and NotIn need values, and Exists and DoesNotExist
                          take none; for example: {key: pool, operator: In, values:
                          [batch]}'
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a label value: letters and digits, with
                          - _ or . between them, such as batch-1'
                        rule: '!self.matches(r''[^-\w.]'')'
                    description: MatchLabels are labels that a node must have.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a label key, such as pool or example.com/pool
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-map-type: atomic
              onDelete:
                default: Convert
                description: |-
                  OnDelete says what happens when someone deletes a node. Convert denies the delete, and starts a removal that can be
                  cancelled. Hold allows it, and keeps the Node with a finalizer until the removal is done, so kubectl waits and exits 0.
                enum:
                - Convert
                - Hold
                type: string
              priority:
                default: 0
                description: Priority decides which policy manages a node that several
                  select. The highest priority wins, and then the first name.
                format: int32
                type: integer
              provider:
                default: None
                description: |-
                  Provider is what terminates the machines: AWS, ClusterAPI, HTTP or None. None deletes the Node, and leaves the machine
                  running.
                enum:
                - None
                - AWS
                - HTTP
                - ClusterAPI
                type: string
              rollBy:
                description: |-
                  RollBy is the key of a node label, such as topology.kubernetes.io/zone. Only nodes with one value of that label drain at a
                  time. Each value is finished, replacements included, before the next starts.
                maxLength: 317
                type: string
                x-kubernetes-validations:
                - message: must be the key of one node label, with no value, such
                    as topology.kubernetes.io/zone
                  rule: self.matches('^(([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$')
              triggers:
                description: Triggers remove or drain nodes that are old, broken or
                  about to be interrupted. Of several that match, the first applies.
                items:
                  description: 'Trigger starts the removal of each node that matches
                    all of its matchers: olderThan, condition, taint and selector.'
                  properties:
                    action:
                      default: Terminate
                      description: |-
                        Action is Terminate or Drain. Terminate needs a provider other than None. Drain keeps the node drained until it no longer
                        matches.
                      enum:
                      - Terminate
                      - Drain
                      type: string
                    condition:
                      description: Condition matches a node that has this condition
                        with this status.
                      properties:
                        status:
                          description: Status is "True", "False" or "Unknown", in
                            quotes. Case does not matter.
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: must be one of True, False and Unknown, in quotes
                            rule: self.matches('(?i)^(true|false|unknown)$')
                        type:
                          description: Type is the type of the condition, such as
                            KernelDeadlock. Case does not matter.
                          maxLength: 316
                          type: string
                          x-kubernetes-validations:
                          - message: must be the type of one condition, such as KernelDeadlock
                            rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_./]*[A-Za-z0-9])?$')
                      required:
                      - status
                      - type
                      type: object
                      x-kubernetes-validations:
                      - message: Ready with the status True is a healthy node; match
                          the status False or Unknown
                        rule: '!self.type.matches(''(?i)^ready$'') || !self.status.matches(''(?i)^true$'')'
                    deadline:
                      description: Deadline is how long the drain may take. To meet
                        it, Sundown overrides PodDisruptionBudgets and shortens grace
                        periods.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration that is not negative, in whole
                          days (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                        rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                    for:
                      default: 0s
                      description: For is how long a node must have matched, without
                        a break.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration that is not negative, in whole
                          days (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                        rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                    giveUpAfter:
                      default: 1h
                      description: |-
                        GiveUpAfter is how long a Terminate with no deadline may be blocked before it is cancelled. It is also the node's cooldown
                        after any cancel.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be at least 1s, such as 1h
                        rule: 'self.contains(''d'') ? self.matches(''^0*[1-9]'') :
                          duration(self) >= duration(''1s'')'
                      - message: must be a duration that is not negative, in whole
                          days (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                        rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                    name:
                      description: |-
                        Name is a DNS label, and becomes the node's sundown.dev/reason. The names requested, underutilized and maintenance are
                        reserved.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a DNS label: lower-case letters and digits,
                          with - between them, such as kernel-deadlock'
                        rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                      - message: 'is reserved: Requested, Underutilized and Maintenance
                          are Sundown''s own reasons'
                        rule: '!self.matches(''(?i)^(requested|underutilized|maintenance)$'')'
                    olderThan:
                      description: OlderThan matches a Node that was created longer
                        ago than this, such as 30d.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration that is not negative, in whole
                          days (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                        rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                    selector:
                      description: Selector matches a node by its labels. It may not
                        use the labels that a drain sets.
                      properties:
                        matchExpressions:
                          description: MatchExpressions must all hold.
                          items:
                            description: Requirement is one condition on a label.
                            properties:
                              key:
                                maxLength: 317
                                type: string
                                x-kubernetes-validations:
                                - message: must be a label key, such as pool or example.com/pool
                                  rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                              operator:
                                description: A label selector operator is the set
                                  of operators that can be used in a selector requirement.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'must be a label value: letters and digits,
                                      with - _ or . between them, such as batch-1'
                                    rule: '!self.matches(r''[^-\w.]'')'
                                maxItems: 256
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: 'In and NotIn need values, and Exists and DoesNotExist
                                take none; for example: {key: pool, operator: In,
                                values: [batch]}'
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be a label value: letters and digits,
                                with - _ or . between them, such as batch-1'
                              rule: '!self.matches(r''[^-\w.]'')'
                          description: MatchLabels are labels that a node must have.
                          maxProperties: 32
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a label key, such as pool or
                              example.com/pool
                            rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                      - message: needs matchLabels or matchExpressions, or it would
                          match every node
                        rule: (has(self.matchLabels) && size(self.matchLabels) > 0)
                          || (has(self.matchExpressions) && size(self.matchExpressions)
                          > 0)
                      - message: 'cannot use a label that a drain sets, such as sundown.dev/phase
                          or exclude-from-external-load-balancers: the drain would
                          change whether the node matches'
                        rule: '[''sundown.dev/phase'', ''sundown.dev/reason'', ''sundown.dev/blocked-by'',
                          ''sundown.dev/sealed'', ''node.kubernetes.io/exclude-from-external-load-balancers''].all(k,
                          !(has(self.matchLabels) && k in self.matchLabels) && !(has(self.matchExpressions)
                          && self.matchExpressions.exists(e, e.key == k)))'
                    taint:
                      description: Taint matches a node that has a taint with this
                        key, whatever its value and effect.
                      maxLength: 317
                      type: string
                      x-kubernetes-validations:
                      - message: must be the key of one taint, with no value or effect,
                          such as example.com/spot-interruption
                        rule: self.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                      - message: is set by a drain itself, so the trigger would keep
                          its own cause alive
                        rule: '!self.matches(''^(sundown[.]dev/.*|node[.]kubernetes[.]io/unschedulable)$'')'
                    urgent:
                      default: false
                      description: |-
                        Urgent starts the drain at once. It needs no slot, and ignores windows, the brake, a cooldown and do-not-disrupt on the node.
                        It is allowed only with the action Drain, and only on a taint or a condition other than Ready.
                      type: boolean
                    windows:
                      description: Windows are the times at which a drain may start,
                        with the fields of underutilized.windows. With none, it always
                        may.
                      items:
                        description: Window is a span of the day, by the clock on
                          the wall.
                        properties:
                          days:
                            description: Days are the days on which the window opens,
                              such as Sat or Saturday. With none, it opens every day.
                            items:
                              description: Day is a day of the week in any case, whole
                                or cut short, such as Sat or Saturday.
                              maxLength: 16
                              type: string
                              x-kubernetes-validations:
                              - message: must be one day of the week, such as Sat
                                  or Saturday
                                rule: self.matches('(?i)^ *(mon(day)?|tue(s|sday)?|wed(nesday)?|thu(r|rs|rsday)?|fri(day)?|sat(urday)?|sun(day)?)
                                  *$')
                            maxItems: 7
                            type: array
                            x-kubernetes-list-type: atomic
                          end:
                            description: End defaults to the end of the day. If it
                              is not after start, it is on the next day.
                            maxLength: 16
                            type: string
                            x-kubernetes-validations:
                            - message: must be a time on the 24-hour clock, such as
                                9:00 or 22:30
                              rule: self.matches('^ *(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)
                                *$')
                          start:
                            description: Start is a time such as 9:00 or 22:30. It
                              defaults to the start of the day.
                            maxLength: 16
                            type: string
                            x-kubernetes-validations:
                            - message: must be a time on the 24-hour clock, such as
                                9:00 or 22:30
                              rule: self.matches('^ *(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)
                                *$')
                          timeZone:
                            description: TimeZone is a name such as Europe/Berlin,
                              and defaults to UTC.
                            maxLength: 64
                            type: string
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: a trigger needs at least one of olderThan, condition,
                      taint and selector
                    rule: has(self.olderThan) || has(self.condition) || has(self.taint)
                      || has(self.selector)
                  - message: 'urgent needs action: Drain, because a machine is never
                      terminated without a slot'
                    rule: '!self.urgent || self.action == ''Drain'''
                  - message: urgent needs a taint, or a condition other than Ready
                    rule: '!self.urgent || has(self.taint) || has(self.condition)'
                  - message: urgent cannot go with the condition Ready, because an
                      outage would then drain every node at once
                    rule: '!self.urgent || !has(self.condition) || !self.condition.type.matches(''(?i)^ready$'')'
                  - message: urgent cannot go with a taint that mirrors the condition
                      Ready, because an outage would then drain every node at once
                    rule: '!self.urgent || !has(self.taint) || !(self.taint in [''node.kubernetes.io/not-ready'',
                      ''node.kubernetes.io/unreachable''])'
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              underutilized:
                description: Underutilized turns on the marking of nodes that are
                  little used, and can turn on scale-down.
                properties:
                  belowPercent:
                    default: 50
                    description: |-
                      BelowPercent is the utilization below which a node is marked as underutilized. An empty node is always marked, so 0 marks
                      only those.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: must be from 0 to 100, such as 50
                      rule: self >= 0 && self <= 100
                  countFinishedPods:
                    default: false
                    description: CountFinishedPods makes finished pods count. They
                      keep their node, and so their logs, until they are deleted.
                    type: boolean
                  disposableVolumes:
                    description: DisposableVolumes names the emptyDir volumes whose
                      data may be lost, such as those of a service mesh. "*" stands
                      for all.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: each item must be one volume's name in lower case,
                        such as istio-envoy, or '*' alone
                      rule: self.all(name, name.matches('^([*]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$'))
                  giveUpAfter:
                    default: 15m
                    description: GiveUpAfter is how long a scale-down may be blocked.
                      It is then cancelled, and the node has a cooldown of the same
                      length.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s, such as 15m
                      rule: 'self.contains(''d'') ? self.matches(''^0*[1-9]'') : duration(self)
                        >= duration(''1s'')'
                    - message: must be a duration that is not negative, in whole days
                        (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                      rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                  minNodeAge:
                    default: 5m
                    description: MinNodeAge is the age below which a node is marked,
                      but not removed.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, in whole days
                        (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                      rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                  minNodes:
                    default: 1
                    description: MinNodes is how many of the policy's nodes must remain
                      Ready, schedulable and not leaving.
                    format: int32
                    type: integer
                    x-kubernetes-validations:
                    - message: must be 0 or more, such as 1
                      rule: self >= 0
                  terminateAfter:
                    description: TerminateAfter is how long a node stays marked before
                      it is due for removal. If it is unset, nodes are only marked.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, in whole days
                        (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                      rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                  terminateEmptyAfter:
                    description: TerminateEmptyAfter is the same for an empty node,
                      counted from when it became empty. If it is unset, terminateAfter
                      applies.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, in whole days
                        (d), h, m, s or ms, such as 90s, 15m, 1h30m or 30d
                      rule: self.matches('^(0|[0-9]{1,4}d|([0-9]{1,4}d)?([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                  windows:
                    description: Windows are the times at which a scale-down may start.
                      With none, it always may.
                    items:
                      description: Window is a span of the day, by the clock on the
                        wall.
                      properties:
                        days:
                          description: Days are the days on which the window opens,
                            such as Sat or Saturday. With none, it opens every day.
                          items:
                            description: Day is a day of the week in any case, whole
                              or cut short, such as Sat or Saturday.
                            maxLength: 16
                            type: string
                            x-kubernetes-validations:
                            - message: must be one day of the week, such as Sat or
                                Saturday
                              rule: self.matches('(?i)^ *(mon(day)?|tue(s|sday)?|wed(nesday)?|thu(r|rs|rsday)?|fri(day)?|sat(urday)?|sun(day)?)
                                *$')
                          maxItems: 7
                          type: array
                          x-kubernetes-list-type: atomic
                        end:
                          description: End defaults to the end of the day. If it is
                            not after start, it is on the next day.
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time on the 24-hour clock, such as
                              9:00 or 22:30
                            rule: self.matches('^ *(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)
                              *$')
                        start:
                          description: Start is a time such as 9:00 or 22:30. It defaults
                            to the start of the day.
                          maxLength: 16
                          type: string
                          x-kubernetes-validations:
                          - message: must be a time on the 24-hour clock, such as
                              9:00 or 22:30
                            rule: self.matches('^ *(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)
                              *$')
                        timeZone:
                          description: TimeZone is a name such as Europe/Berlin, and
                            defaults to UTC.
                          maxLength: 64
                          type: string
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              waitForReplacement:
                description: |-
                  WaitForReplacement makes a removal keep its slot until a new node of the policy is Ready and takes pods. If it is unset, a
                  trigger waits, and a delete waits only if it asks to. If it is false, nothing waits, and missing replacements are forgotten.
                type: boolean
              waitForRoom:
                default: false
                description: |-
                  WaitForRoom makes a deleted node wait, before its cordon, until its pods would fit on other nodes. An urgent node does not
                  wait.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: 'a trigger''s action is Terminate, which is the default, but
                provider None cannot terminate a machine: it would keep running without
                its Node; set a provider, or action: Drain'
              rule: '!has(self.triggers) || self.provider != ''None'' || self.triggers.all(t,
                t.action == ''Drain'')'
          status:
            description: TerminationPolicyStatus counts the policy's nodes.
            properties:
              blocked:
                description: Blocked counts the nodes, in any phase, that have the
                  label sundown.dev/blocked-by.
                format: int32
                type: integer
              brake:
                description: Brake is set while maxUnhealthy keeps triggers and scale-down
                  from starting.
                properties:
                  allowed:
                    description: Allowed is maxUnhealthy as a number of nodes. It
                      stops changing once until is set.
                    format: int32
                    type: integer
                  maxUnhealthy:
                    description: MaxUnhealthy is the setting that the brake goes by.
                      Raising that far enough releases the brake at once.
                    type: string
                  since:
                    description: Since is when the brake went on.
                    format: date-time
                    type: string
                  unhealthy:
                    description: Unhealthy counts the unhealthy nodes. It stops changing
                      once until is set.
                    format: int32
                    type: integer
                  until:
                    description: Until is when the brake is released. It is set once
                      few enough nodes are unhealthy.
                    format: date-time
                    type: string
                required:
                - allowed
                - maxUnhealthy
                - since
                - unhealthy
                type: object
              conditions:
                description: Conditions has one condition, Ready.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drained:
                description: Drained counts the nodes in the phase drained.
                format: int32
                type: integer
              draining:
                description: Draining counts the nodes in the phase draining.
                format: int32
                type: integer
              nodes:
                description: Nodes counts all the nodes that the policy manages.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              roll:
                description: Roll is the roll that is running, or else the last one.
                properties:
                  current:
                    description: Current is the label, as key=value, of the nodes
                      whose turn it is under rollBy.
                    type: string
                  done:
                    description: Done counts the nodes that have gone, and for which
                      no replacement is owed.
                    format: int32
                    type: integer
                  finished:
                    description: Finished is set once no node is waiting or leaving,
                      and no replacement is owed. The next removal starts another
                      roll.
                    format: date-time
                    type: string
                  leaving:
                    description: Leaving counts the nodes that are draining or drained.
                    format: int32
                    type: integer
                  nodes:
                    description: Nodes are those that are leaving or are owed a replacement,
                      and those that were replaced most recently.
                    items:
                      description: RolledNode is one node of a Roll. It is written
                        before the node's commit, and outlives the Node.
                      properties:
                        drainStarted:
                          description: DrainStarted tells this removal of the node
                            from any other. Only a node that was created since can
                            replace it.
                          format: date-time
                          type: string
                        missing:
                          description: Missing says why there is no replacement yet.
                          type: string
                        name:
                          description: Name is the Node's name.
                          type: string
                        needsReplacement:
                          description: NeedsReplacement is set if the node keeps its
                            slot until it has a replacement.
                          type: boolean
                        notReplacedBy:
                          description: NotReplacedBy are nodes that look new enough,
                            but were there before it or have replaced another.
                          items:
                            description: |-
                              UID is a type that holds unique ID values, including UUIDs.  Because we
                              don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                              intent and helps make sure that UIDs and names do not get conflated.
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        owedSince:
                          description: OwedSince is set while the node has gone and
                            has no replacement.
                          format: date-time
                          type: string
                        replacedBy:
                          description: ReplacedBy is the node that takes pods in its
                            place. If that stops being true during the roll, a replacement
                            is owed again.
                          properties:
                            name:
                              description: Name is the Node's name.
                              type: string
                            uid:
                              description: UID tells the Node from others of that
                                name.
                              type: string
                          required:
                          - name
                          - uid
                          type: object
                        rollBy:
                          description: RollBy is the node's rollBy label as key=value,
                            unless the node was urgent.
                          type: string
                        taints:
                          description: Taints are the keys of the node's own taints,
                            which its replacement may have too.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        trigger:
                          description: Trigger is the one that removes it, if any.
                            A new node that matches it too is no replacement.
                          type: string
                        uid:
                          description: UID tells the Node from others of that name.
                          type: string
                      required:
                      - drainStarted
                      - name
                      - uid
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  owed:
                    description: Owed counts the nodes that have gone, and have no
                      replacement that takes pods.
                    format: int32
                    type: integer
                  owedSince:
                    description: OwedSince is when the earliest of the missing replacements
                      became owed.
                    format: date-time
                    type: string
                  poolSize:
                    description: PoolSize is how many nodes the policy will have with
                      its replacements. A percentage in maxConcurrent is of that.
                    format: int32
                    type: integer
                  started:
                    description: Started is when the roll began.
                    format: date-time
                    type: string
                  waiting:
                    description: Waiting counts the nodes that have not started.
                    format: int32
                    type: integer
                required:
                - done
                - leaving
                - owed
                - poolSize
                - started
                - waiting
                type: object
              terminable:
                description: Terminable counts the nodes in the phase terminable.
                format: int32
                type: integer
              terminated:
                description: Terminated counts the nodes in the phase terminated.
                format: int32
                type: integer
              triggers:
                description: Triggers has an entry for each of the policy's triggers.
                items:
                  description: TriggerStatus counts the nodes of one trigger.
                  properties:
                    leaving:
                      description: Leaving counts the nodes that have the trigger
                        as their sundown.dev/reason.
                      format: int32
                      type: integer
                    matching:
                      description: Matching counts the nodes that match the trigger
                        now, for however long.
                      format: int32
                      type: integer
                    name:
                      description: Name is the trigger's name.
                      type: string
                  required:
                  - leaving
                  - matching
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              underutilized:
                description: Underutilized counts the nodes in the phase underutilized.
                format: int32
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must have at most 63 characters, because it becomes
            a label''s value; for example: workers'
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
