"""Secrets that open nothing, made at run time so that no scanner finds one in this repository."""

import base64
import random
import string
import textwrap

ALNUM = string.ascii_letters + string.digits
URL64, HEX, BASE64 = ALNUM + "_-", "0123456789abcdef", ALNUM + "+/"
CAPITALS = string.ascii_uppercase + "234567"


class Inventor:
    def __init__(self, seed=0):
        self.random = random.Random(seed)

    def run(self, length, alphabet=ALNUM):
        return "".join(self.random.choices(alphabet, k=length))

    def github(self):
        return "ghp_" + self.run(36)

    def password(self):
        return self.run(5, string.ascii_letters) + self.run(2, string.digits) + self.run(6)

    def private_key(self, sort="RSA "):
        lines = textwrap.wrap(base64.b64encode(self.random.randbytes(394)).decode(), 64)
        edge = f"{sort}PRIVATE KEY-----"
        return "\n".join([f"-----BEGIN {edge}", *lines, f"-----END {edge}"])

    def tokens(self):
        """For each kind that is known by its shape alone, one of that shape."""
        run = self.run
        return {
            "1Password token": "ops_eyJ" + run(250),
            "age key": "AGE-SECRET-KEY-1" + run(58, CAPITALS),
            "Airtable token": f"pat{run(14)}.{run(64, HEX)}",
            "Anthropic key": f"sk-ant-api03-{run(93, URL64)}AA",
            "API key": "sk-" + run(48),
            "Atlassian token": f"ATATT3{run(170, URL64)}={run(8)}",
            "AWS access key": "AKIA" + run(16, CAPITALS),
            "Databricks token": "dapi" + run(32, HEX),
            "DigitalOcean token": "dop_v1_" + run(64, HEX),
            "Docker token": "dckr_pat_" + run(27, URL64),
            "Doppler token": "dp.st.prd." + run(43),
            "Figma token": "figd_" + run(40, URL64),
            "Fraise key": "fraise_" + run(43, URL64),
            "GitHub token": self.github(),
            "GitLab token": "glpat-" + run(20, URL64),
            "Google API key": "AIza" + run(35, URL64),
            "Google client secret": "GOCSPX-" + run(28, URL64),
            "Google token": "ya29." + run(120, URL64),
            "Grafana token": f"glsa_{run(32)}_{run(8, HEX)}",
            "Groq key": "gsk_" + run(52),
            "Hugging Face token": "hf_" + run(34, string.ascii_letters),
            "JWT": f"eyJ{run(33)}.eyJ{run(80, URL64)}.{run(43, URL64)}",
            "LangSmith key": f"lsv2_pt_{run(32, HEX)}_{run(10, HEX)}",
            "Linear key": "lin_api_" + run(40),
            "Netlify token": "nfp_" + run(36),
            "Notion token": "ntn_" + run(46),
            "npm token": "npm_" + run(36),
            "OpenAI key": "sk-proj-" + run(156, URL64),
            "OpenRouter key": "sk-or-v1-" + run(64, HEX),
            "Perplexity key": "pplx-" + run(48),
            "Pinecone key": f"pcsk_{run(6)}_{run(63)}",
            "Postman key": f"PMAK-{run(24, HEX)}-{run(34, HEX)}",
            "private key": self.private_key(),
            "PyPI token": "pypi-AgE" + run(150, URL64),
            "Replicate token": "r8_" + run(37),
            "RubyGems key": "rubygems_" + run(48, HEX),
            "SendGrid key": f"SG.{run(22, URL64)}.{run(43, URL64)}",
            "Sentry token": "sntryu_" + run(64, HEX),
            "Shopify token": "shpat_" + run(32, HEX),
            "Slack token": f"xoxb-{run(12, string.digits)}-{run(13, string.digits)}-{run(24)}",
            "Square token": "sq0atp-" + run(22, URL64),
            "Stripe key": "sk_live_" + run(99),
            "Supabase key": "sbp_" + run(40, HEX),
            "Tailscale key": f"tskey-auth-{run(16)}-{run(32)}",
            "Telegram token": f"{run(10, string.digits)}:AA{run(33, URL64)}",
            "Twilio key": "SK" + run(32, HEX),
            "Vault token": "hvs." + run(90, URL64),
            "xAI key": "xai-" + run(80),
        }
