package git

import (
	"io"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// This file holds the messages that are the same on every transport.

// encodeFetch writes a whole request for a pack, which leaves nothing to negotiate.
func encodeFetch(w io.Writer, request *packp.UploadPackRequest) error {
	if err := request.UploadRequest.Encode(w); err != nil {
		return err
	}
	if err := request.UploadHaves.Encode(w, false); err != nil {
		return err
	}
	return pktline.NewEncoder(w).EncodeString("done\n")
}

// decodeFetchAnswer reads the server's acknowledgements, and returns the stream that follows them.
func decodeFetchAnswer(r io.Reader, request *packp.UploadPackRequest) (io.Reader, error) {
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(r))
}

// decodePushAnswer reads the server's report on a push, and passes its remarks to the request's Progress.
func decodePushAnswer(r io.Reader, request *packp.ReferenceUpdateRequest) (*packp.ReportStatus, error) {
	if request.Capabilities.Supports(capability.Sideband64k) {
		demuxer := sideband.NewDemuxer(sideband.Sideband64k, r)
		demuxer.Progress = request.Progress
		r = demuxer
	}
	report := packp.NewReportStatus()
	if err := report.Decode(r); err != nil {
		return nil, err
	}
	return report, nil
}
