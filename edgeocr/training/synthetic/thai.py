"""Thai text: everyday words, and syllables whose vowels and tone marks are in a valid order."""

from random import Random

from edgeocr.training.synthetic.phrases import ASCII, Phrasebook, words_of

_CONSONANTS = "".join(map(chr, range(0x0E01, 0x0E2F)))
_FREQUENT = "กขคงจชซดตทนบปผพฟมยรลวสหอ"
_TONES = "\u0e48\u0e49\u0e4a\u0e4b"
_FOLLOWERS = "\u0e31\u0e33\u0e34\u0e35\u0e36\u0e37\u0e38\u0e39\u0e47\u0e4c" + _TONES
# C is the first consonant, T the tone mark and F the last consonant.
_SYLLABLES = words_of("""
    CTะ CัTF CTา CTาF CTำ CิT CิTF CีT CีTF CึTF CืTอ CืTF CุT CุTF CูT CูTF เCT เCTF เC็F แCT แCTF
    โCT โCTF CTF CTอ CTอF เCTอ เCิTF เCีTย เCีTยF เCืTอ เCืTอF CัTว CTวF ใCT ไCT เCTา CัFC์
""")
_FIELDS = words_of("""
    รวม ยอดรวม ราคา จำนวน เงินสด เงินทอน ส่วนลด ภาษี ใบเสร็จ ใบกำกับภาษี เลขที่ วันที่ เวลา ชื่อ
    นามสกุล ที่อยู่ โทร ลูกค้า พนักงาน สาขา สินค้า รายการ บริษัท จำกัด ขอบคุณ หมายเหตุ ชำระเงิน
""")
_COMMON = words_of("""
    และ ของ ที่ ใน เป็น มี ไม่ ได้ ให้ การ ความ จะ กับ จาก นี้ ว่า คน ไป มา แล้ว น้ำ ข้าว ไก่ หมู กุ้ง
    กาแฟ ก๋วยเตี๋ยว โต๊ะ ร้าน บ้าน ประเทศ ไทย กรุงเทพฯ เชียงใหม่ โรงเรียน ผู้ ใหญ่ ต่างๆ ญี่ปุ่น ฝั่ง
""")


class Thai(Phrasebook):
    alphabet = ASCII + _CONSONANTS + _FOLLOWERS + "ะาเแโใไๆฯ฿๐๑๒๓๔๕๖๗๘๙"
    fields = _FIELDS
    months = words_of("ม.ค. ก.พ. มี.ค. เม.ย. พ.ค. มิ.ย. ก.ค. ส.ค. ก.ย. ต.ค. พ.ย. ธ.ค.")
    streets = words_of("ถนน ซอย หมู่ ตำบล อำเภอ จังหวัด แขวง เขต")
    currencies = ("฿{}", "{} บาท", "{} THB")
    word_source = "built-in words and generated syllables"

    def word(self, rng: Random) -> str:
        if rng.random() < 0.5:
            return rng.choice(rng.choice((_COMMON, _FIELDS)))
        slots = {
            "C": rng.choice((_FREQUENT, _FREQUENT, _CONSONANTS.replace("ฤ", "").replace("ฦ", ""))),
            "T": ("", "", "", "", "", *_TONES[:2] * 2, *_TONES),
            "F": "กงดนบมยว",
        }
        pattern = "".join(rng.choices(_SYLLABLES, k=rng.randint(1, 2)))
        return "".join(rng.choice(slots.get(slot, slot)) for slot in pattern)

    def joiner(self, rng: Random) -> str:
        return rng.choice(("", "", "", " "))

    def specimen(self, character: str, rng: Random) -> str:
        return rng.choice(_FREQUENT) + character if character in _FOLLOWERS else character
