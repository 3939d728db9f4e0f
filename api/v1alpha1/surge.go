package v1alpha1

// AnnotationSurgeState is Sundown's record, on a Deployment itself, of a surge that it may have to undo.
// It is written together with AnnotationSurge, and removed once the surge has finished or its removal has ended.
const AnnotationSurgeState = "sundown.dev/surge-state"
