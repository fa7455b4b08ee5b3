# Chinese, Japanese and Korean. Each character is matched as a word.
tests: 测试, 測試, 用例, テスト, 테스트
pass: 通过 $, 通过 %, 通过了, 部|均|都|已 通过, 通過, 跑通, 問題なく, 成功, 合格, パス $, パスし, 通 り|っ|る, 통과, 성공
fail: 失 败|敗, 실패
skip: 跳过, スキップ
ran: 运行了, 跑了, 执行了, 実行し ま|た, 실행했
whole: 完整 ~ 测试, 整个测试, 全量测试, スイート全体, 전체 테스트
all: 全部, 所有, すべて, 全て, 全テスト, 모두, 모든
part: 新, 其 他|余, 相关, 追加, 새, 추가
filler: 个|個|项|条|件|の|が|は|も|に|全|均|都|已|共|개|의|가|中|单|元
negation: 未|没|不
unreal: 应该, 请, 确保
condition: 如果
unreal_after: ません, ない, はず, たら, れば, ください, 않|못
contrast: 但
cannot: 无法, 未能, でき ま|な せ|か, 수 없, 못했
verify: 验证, 検証, 確認, 검증, 확인
run: 运行, 执行, 実行, 실행
known: 仍, 之前就, 本来就, 以前から, 既に, 이미
