-- Entries that a broker without identities may have delivered twice. Every plan asks for them.
CREATE INDEX failure_possible_copy ON failure (entry_id) WHERE n = 1 AND context ? 'possible_copy';
