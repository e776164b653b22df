package rest

import (
	"context"
	"encoding/xml"
	"errors"
	"net/http"

	"yarndeck/backend/federation"
)

// Exchange sends body as XML, or nothing for nil, to a write that answers with JSON. A success that cannot be read
// counts as unanswered, since the write may have been made.
func Exchange[T any](ctx context.Context, c *Client, method, path string, body any) (reply T, err error) {
	document, err := xml.Marshal(body)
	if err != nil {
		return reply, err
	}
	response, err := c.send(ctx, method, path, nil, document)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusAccepted && response.ContentLength == 0 {
		return reply, nil
	}
	if err = c.decode(response.Body, &reply); err != nil && !errors.Is(err, ErrStandby) {
		err = federation.Unanswered(err)
	}
	return reply, err
}
