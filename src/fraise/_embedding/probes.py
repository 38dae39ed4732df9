"""The texts on which `traits` calibrates a model. They are invented, and model-written."""

# No two of the facts and questions share a subject.
FACTS = (
    "The harbour froze over in January.",
    "Please rotate the signing keys every quarter.",
    "My aunt grows tomatoes on her balcony.",
    "The choir rehearses a new requiem.",
    "Interest rates fell by half a point.",
    "He twisted his ankle while running.",
    "Saturn has more moons than Jupiter.",
    "Marta prefers short replies with no greeting, and hates being copied on long threads.",
    "The nightly job times out when the queue holds more than 5,000 messages.",
    "I finally finished knitting that scarf, it took me ages!",
    "Invoices above 2,000 euros need a second signature from the finance lead.",
    "Tom is allergic to penicillin.",
    "We chose tabs over spaces because the old formatter could not be configured.",
    "The spare key is under the blue flowerpot by the back door.",
    "Our landlord agreed to repaint the hallway before the lease is renewed.",
    "Version 3.2 of the parser drops support for unquoted attributes.",
    "She passed her driving test on the third attempt.",
    "The museum lends its Roman coins to schools for free.",
    "Customer complaints doubled after the packaging was changed.",
    "Grandfather served as a radio operator in the navy.",
    "Run the linter before pushing, or the build will be rejected.",
    "Thanks so much, talking to you always cheers me up.",
    "The jury was dismissed after two days without a verdict.",
    "Priya moved to the design team and now reports to Daniel.",
    "The puppy chewed through the charger again.",
    "Thumbnails are cached for an hour and regenerated on demand.",
    "The wedding is on 14 June, in a barn outside Leeds.",
    "A sample is discarded if the centrifuge was not balanced.",
    "The council voted against the new car park.",
    "I have been reading a lot of detective novels lately.",
    "The forklift must be inspected before each shift.",
    "Passwords are hashed with a salt and never written to the logs.",
)
QUESTIONS = (
    "Which bus goes to the stadium?",
    "How long should a soft egg boil?",
    "Who painted the ceiling of the Sistine Chapel?",
    "What is the capital of Mongolia?",
    "Why do volcanoes erupt?",
    "when does the ski lift open",
    "What are the rules of backgammon?",
    "How do I get a wine stain out of linen?",
    "Which vaccines does a newborn need?",
    "Where do monarch butterflies migrate to?",
    "best way to learn Portuguese verbs",
    "Who won the heavyweight boxing title?",
    "How tall is an adult giraffe?",
    "What size of tyre fits a mountain bike?",
    "Is there a cure for snoring?",
    "What did the ancient Egyptians believe about death?",
    "How do you prove that there are infinitely many primes?",
    "Which shampoo is good for curly hair?",
    "how much luggage can I take on the plane",
    "What temperature does glass melt at?",
    "Did she enjoy the horror film?",
    "How are espresso beans roasted?",
    "What does my horoscope say about love?",
    "Where can we go scuba diving near coral reefs?",
    "Why is the dishwasher leaking?",
    "What is the meaning of karma in Buddhism?",
    "How many strings does a banjo have?",
    "Which lens suits portrait photography?",
    "When did the dinosaurs die out?",
    "How do solar panels make electricity?",
    "What should I wear to a costume party?",
    "Who is the goalkeeper of the national side?",
)

# For each script, eight pairs of related words: dog and cat, doctor and hospital, and so on. The
# kana pairs are different words, chosen because Japanese writes them in kana.
PAIRS = {
    "Han": "狗 猫 医生 病院 雨 雪 面包 奶酪 火车 巴士 爸爸 妈妈 钱 银行 音乐 歌曲",
    "Hiragana Katakana": (
        "ピアノ ギター テニス サッカー ワイン ビール トラック バス パパ ママ ドイツ フランス "
        "シャツ ズボン りんご バナナ"
    ),
    "Hangul": "강아지 고양이 의사 병원 장마 폭설 빵 치즈 기차 버스 아빠 엄마 돈 은행 음악 노래",
    "Cyrillic": (
        "собака кошка врач больница дождь снег хлеб сыр поезд автобус отец мать деньги банк "
        "музыка песня"
    ),
    "Greek": (
        "σκύλος γάτα γιατρός νοσοκομείο βροχή χιόνι ψωμί τυρί τρένο λεωφορείο μπαμπάς μητέρα "
        "χρήματα τράπεζα μουσική τραγούδι"
    ),
    "Arabic": "كلب قطة طبيب مستشفى مطر ثلج خبز جبن قطار حافلة والد أم نقود بنك موسيقى أغنية",
    "Hebrew": "כלב חתול רופא מרפאה גשם שלג לחם גבינה רכבת אוטובוס אבא אמא כסף בנק מוזיקה שיר",
    "Devanagari": ("कुत्ता बिल्ली डॉक्टर अस्पताल बारिश बर्फ रोटी पनीर ट्रेन बस पिता माँ पैसा बैंक संगीत गाना"),
    "Thai": "สุนัข แมว หมอ โรงพยาบาล ฝน หิมะ ขนมปัง ชีส รถไฟ รถบัส พ่อ แม่ เงิน ธนาคาร ดนตรี เพลง",
    "Bengali": "কুকুর বিড়াল ডাক্তার হাসপাতাল বৃষ্টি তুষার রুটি পনির ট্রেন বাস বাবা মা টাকা ব্যাংক সঙ্গীত গান",
    "Tamil": ("நாய் பூனை டாக்டர் மருத்துவமனை மழை பனி ரொட்டி சீஸ் ரயில் பேருந்து தந்தை அம்மா பணம் வங்கி இசை பாடல்"),
}
