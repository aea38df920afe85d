-- The price book's answer for each distinct model and tier.
SELECT
    band.provider,
    band.model,
    band.service_tier,
    band.inference_geo,
    coalesce(band.start, '-infinity'::TIMESTAMP) AS starts_at,
    coalesce(band."end", 'infinity'::TIMESTAMP) AS ends_at,
    band.above_input,
    coalesce(band.up_to_input, 9223372036854775807) AS up_to_input,
    band.rates
FROM unnest(from_json($bands, '[{
    "provider": "VARCHAR", "model": "VARCHAR", "service_tier": "VARCHAR", "inference_geo": "VARCHAR",
    "start": "TIMESTAMP", "end": "TIMESTAMP", "above_input": "BIGINT", "up_to_input": "BIGINT",
    "rates": {
        "input": "DOUBLE", "write": "DOUBLE", "long_write": "DOUBLE", "read": "DOUBLE", "output": "DOUBLE",
        "web_search": "DOUBLE"
    }
}]')) AS bands(band)
