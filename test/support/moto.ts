import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  CreateBucketCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { findTool } from './machine.ts';

const ACCOUNT = '123456789012';
export const ROLE_ARN = `arn:aws:iam::${ACCOUNT}:role/strands-command`;

/**
 * moto on loopback, for S3, STS, Secrets Manager and SQS. It takes seconds to start, so start one for a whole file
 * (`beforeAll`), guard with `lacks('moto_server')`, and `close` it. `env` points a client at it.
 */
export async function startMoto() {
  const server = spawn(findTool('moto_server'), ['-H', '127.0.0.1', '-p', '0'], {
    env: { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: 'true' },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const kill = () => server.kill('SIGKILL');
  process.once('exit', kill);
  const url = await new Promise((resolve, reject) => {
    let said = '';
    server.once('error', reject).once('exit', () => reject(new Error(`moto_server did not start:\n${said}`)));
    server.stderr.on('data', (chunk) => {
      said = (said + chunk).slice(-4000);
      const address = /Running on (http:\/\/127\.0\.0\.1:\d+)\s/.exec(said);
      if (address) resolve(address[1]);
    });
  });
  const config = (region = 'us-east-1') => ({
    region,
    endpoint: url,
    credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
  });
  const s3 = new S3Client(config());

  return {
    url,
    env: { AWS_ENDPOINT_URL: url, AWS_EC2_METADATA_DISABLED: 'true' },
    /** For an AWS SDK client of the test's own. */
    config,

    /** A new bucket with these objects. */
    async bucket(name, objects = {}) {
      const write = (Key, Body) => s3.send(new PutObjectCommand({ Bucket: name, Key, Body }));
      await s3.send(new CreateBucketCommand({ Bucket: name }));
      for (const [key, text] of Object.entries(objects)) await write(key, text);
      return {
        name,
        write,
        read: async (Key) => (await s3.send(new GetObjectCommand({ Bucket: name, Key }))).Body.transformToString(),
        keys: async () =>
          ((await s3.send(new ListObjectsV2Command({ Bucket: name }))).Contents ?? []).map(({ Key }) => Key),
      };
    },

    /** Stores a secret, as JSON unless it is a string, and gives its ARN. */
    async secret(name, value, region = undefined) {
      const SecretString = typeof value === 'string' ? value : JSON.stringify(value);
      return (
        await new SecretsManagerClient(config(region)).send(new CreateSecretCommand({ Name: name, SecretString }))
      ).ARN;
    },

    async queue(name, region = 'eu-west-1') {
      const sqs = new SQSClient(config(region));
      const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: name }));
      const receive = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 });
      return {
        arn: `arn:aws:sqs:${region}:${ACCOUNT}:${name}`,
        messages: async () => ((await sqs.send(receive)).Messages ?? []).map(({ Body }) => JSON.parse(Body)),
      };
    },

    async close() {
      process.off('exit', kill);
      if (kill()) await once(server, 'exit');
    },
  };
}
