package aws

import (
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/sundown-dev/sundown/provider"
)

const (
	codeProtected    = "OperationNotPermitted"
	codeUnauthorized = "UnauthorizedOperation"
	codeAuthFailure  = "AuthFailure"
	codeNotFound     = "InvalidInstanceID.NotFound"
	codeValidation   = "ValidationError"
	codeAccessDenied = "AccessDenied"
)

func refuse(format string, args ...any) error {
	return &provider.Refusal{Message: fmt.Sprintf(format, args...)}
}

func errorCode(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

func throttled(err error) bool {
	_, ok := retry.DefaultThrottleErrorCodes[errorCode(err)]
	return ok
}

// rejectsInstance reports whether a single instance can have caused a call to TerminateInstances to fail.
func rejectsInstance(err error) bool {
	code := errorCode(err)
	return code == codeProtected || code == codeUnauthorized || strings.HasPrefix(code, "InvalidInstanceID")
}

// withoutRequestID drops the request's id from AWS's answer, or a node's status would change with every attempt.
func withoutRequestID(action string, err error) error {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && errorCode(err) != "" {
		return fmt.Errorf("%s: HTTP %d: %w", action, response.HTTPStatusCode(), response.Err)
	}
	return err
}
