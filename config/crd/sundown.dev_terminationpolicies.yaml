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
  - name: v1alpha1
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
                  deadline:
                    description: |-
                      Deadline is how long a requested drain may take before it overrides disruption budgets and
                      shortens grace periods. Unset, they are honoured for ever.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, in h, m, s
                        or ms, such as 90s, 15m or 1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                  loadBalancerDelay:
                    default: 0s
                    description: LoadBalancerDelay is the least time from leaving
                      the load balancers to termination.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, in h, m, s
                        or ms, such as 90s, 15m or 1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                  stuckAfter:
                    default: 1m
                    description: StuckAfter is how long to wait for a pod past the
                      end of its grace.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, in h, m, s
                        or ms, such as 90s, 15m or 1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                  surge:
                    default: false
                    description: Surge moves a one-replica Deployment by rolling it,
                      so that it is never without a Ready pod.
                    type: boolean
                  volumeTimeout:
                    default: 5m
                    description: VolumeTimeout is how long to wait for volumes to
                      detach once the pods have gone.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration that is not negative, in h, m, s
                        or ms, such as 90s, 15m or 1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h)){1,4})$')
                type: object
              nodeSelector:
                description: |-
                  NodeSelector picks the nodes; empty, it picks all. Control-plane nodes are picked only by a
                  selector that names their role label.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              priority:
                default: 0
                description: 'Priority settles which of several matching policies
                  manages a node: the highest wins, then the first name.'
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
