package e2e

import (
	"net/http"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
)

// Scrape reads the controller's /metrics, by name. All tests add to the series that have no policy label.
func (c *Cluster) Scrape() map[string]*dto.MetricFamily {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, c.env.running()[0].MetricsURL+"/metrics", http.NoBody)
	require.NoError(c.t, err)
	response, err := (&http.Client{Timeout: waitTimeout}).Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	require.Equal(c.t, http.StatusOK, response.StatusCode)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(response.Body)
	require.NoError(c.t, err)
	return families
}
