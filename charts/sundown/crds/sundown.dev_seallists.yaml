---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: seallists.sundown.dev
spec:
  group: sundown.dev
  names:
    kind: SealList
    listKind: SealListList
    plural: seallists
    singular: seallist
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          SealList names the nodes that take no new pods. Sundown writes it, and the admission policy sundown-seal-list reads it.
          That costs a new pod one lookup, however many nodes are sealed.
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
          nodes:
            additionalProperties:
              description: |-
                UID is a type that holds unique ID values, including UUIDs.  Because we
                don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                intent and helps make sure that UIDs and names do not get conflated.
              type: string
            description: Nodes holds the UID of each sealed Node, by its name.
            type: object
        type: object
    served: true
    storage: true
