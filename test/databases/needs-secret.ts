// Postgres takes no write without one. A test's child processes inherit it.
process.env.HINDSIGHT_SECRET = 'the secret of the tests on Postgres';
