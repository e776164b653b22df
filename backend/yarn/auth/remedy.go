package auth

// Remedy implements federation.LoginFailure.
func (e *Error) Remedy() string { return e.Fix }
