"""The 39 phonemes of American English, classified as in any phonetics course.

The table was made for this project. It has the shape of TRACE's, seven dimensions of eight values
and a ninth for silence, and keeps TRACE's symbols for the 14 phonemes that the original has.
"""

DIMENSIONS = {
    "manner": "stop affricate fricative nasal liquid glide lax tense",
    "power": "closed voiced_closed noise voiced_noise murmur high mid low",
    "voicing": "voiceless voiced sonorant vowel",
    "articulator": "lips tip blade body glottis front central back",
    "place": "bilabial labiodental dental alveolar postalveolar palatal velar glottal",
    "height": "close near_close close_mid open_mid near_open open",
    "release": "burst hiss breath nose steady to_front to_back r_colour",
}

# The symbol, cmudict's name, an example, and a value for each dimension that applies.
TABLE = """
p  P   pin     stop       closed         voiceless  lips     bilabial      .           burst
b  B   bin     stop       voiced_closed  voiced     lips     bilabial      .           burst
t  T   tin     stop       closed         voiceless  tip      alveolar      .           burst
d  D   din     stop       voiced_closed  voiced     tip      alveolar      .           burst
k  K   kin     stop       closed         voiceless  body     velar         .           burst
g  G   gap     stop       voiced_closed  voiced     body     velar         .           burst
C  CH  chin    affricate  closed         voiceless  blade    postalveolar  .           hiss
J  JH  jam     affricate  voiced_closed  voiced     blade    postalveolar  .           hiss
f  F   fin     fricative  noise          voiceless  lips     labiodental   .           breath
v  V   van     fricative  voiced_noise   voiced     lips     labiodental   .           breath
T  TH  thin    fricative  noise          voiceless  tip      dental        .           breath
D  DH  then    fricative  voiced_noise   voiced     tip      dental        .           breath
s  S   sip     fricative  noise          voiceless  tip      alveolar      .           hiss
z  Z   zip     fricative  voiced_noise   voiced     tip      alveolar      .           hiss
S  SH  ship    fricative  noise          voiceless  blade    postalveolar  .           hiss
Z  ZH  vision  fricative  voiced_noise   voiced     blade    postalveolar  .           hiss
h  HH  hat     fricative  noise          voiceless  glottis  glottal       .           breath
m  M   map     nasal      murmur         sonorant   lips     bilabial      .           nose
n  N   nap     nasal      murmur         sonorant   tip      alveolar      .           nose
N  NG  sing    nasal      murmur         sonorant   body     velar         .           nose
l  L   lip     liquid     murmur         sonorant   tip      alveolar      .           steady
r  R   rip     liquid     murmur         sonorant   blade    postalveolar  .           r_colour
w  W   win     glide      high           sonorant   lips     velar         .           to_back
y  Y   yes     glide      high           sonorant   body     palatal       .           to_front
i  IY  beet    tense      high           vowel      front    .             close       steady
I  IH  bit     lax        high           vowel      front    .             near_close  steady
e  EY  bait    tense      mid            vowel      front    .             close_mid   to_front
E  EH  bet     lax        mid            vowel      front    .             open_mid    steady
A  AE  bat     lax        low            vowel      front    .             near_open   steady
a  AA  lock    tense      low            vowel      back     .             open        steady
c  AO  law     tense      mid            vowel      back     .             open_mid    steady
o  OW  boat    tense      mid            vowel      back     .             close_mid   to_back
U  UH  book    lax        high           vowel      back     .             near_close  steady
u  UW  boot    tense      high           vowel      back     .             close       steady
^  AH  cup     lax        mid            vowel      central  .             open_mid    steady
R  ER  bird    tense      mid            vowel      central  .             close_mid   r_colour
Y  AY  bite    tense      low            vowel      central  .             open        to_front
W  AW  loud    tense      low            vowel      central  .             near_open   to_back
O  OY  boy     tense      mid            vowel      back     .             open_mid    to_front
"""
ROWS = [line.split() for line in TABLE.strip().splitlines()]
FROM_CMUDICT = {name: symbol for symbol, name, *_ in ROWS}
EXAMPLES = {symbol: example for symbol, _, example, *_ in ROWS}
