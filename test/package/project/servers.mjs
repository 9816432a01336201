import { createHindsight } from 'genkitx-hindsight';
import { postgresMigrations, postgresStore } from 'genkitx-hindsight/postgres';
import { vectorize } from 'genkitx-hindsight/vectorize';

const refusal = (make) =>
  Promise.resolve({})
    .then(make)
    .catch(({ message }) => message);

const events = [];
const hindsight = createHindsight({
  store: 'postgres://app@127.0.0.1:1/app',
  secret: 'a secret for this test',
  onEvent: (event) => events.push(event),
});
await hindsight.retain({ category: 'credit', text: 'Car loan' });
await hindsight.close();

console.log(
  JSON.stringify({
    sql: postgresMigrations({ schema: 'mine' }),
    pool: await refusal(postgresStore),
    client: await refusal(vectorize),
    driver: events[0]?.reason,
  }),
);
